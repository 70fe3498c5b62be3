import socket

import bus

client, server = socket.socketpair()
def forward(text):
    client.sendall(text.encode())

bus.listeners["remote"].append(forward)
bus.listeners["local"].append(print)
stats = "hits " + 3
bus.publish("local", stats)
bus.publish("remote", "alive")
client.close()
server.close()
print("done")

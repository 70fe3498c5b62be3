import socket

client, server = socket.socketpair()
layout = {}
width = layout["width"]
try:
    print(80 // width)
except ZeroDivisionError:
    print("no columns")
client.sendall(b"BYE")
client.close()
server.close()
print("done")

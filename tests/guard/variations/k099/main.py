import socket

client, server = socket.socketpair()
samples = []
load = sum(samples) / len(samples)
status = b"OK"
if load > 0.8:
    status = b"BUSY"
print("checked")
client.sendall(status)
client.close()
server.close()
print("done")

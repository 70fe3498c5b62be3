import socket

def read_status(client):
    raw = client.recv(16)
    reply = int(raw)
    return reply

client, server = socket.socketpair()
server.sendall(b"garbled")
print(read_status(client))
client.close()
server.close()
print("done")

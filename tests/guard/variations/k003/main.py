import socket

client, server = socket.socketpair()
buffer = bytearray(b"\xffdata")
outbox = [bytes(buffer)]
buffer[0] += 1
for frame in outbox:
    client.sendall(frame)
print(buffer)
client.close()
server.close()
print("done")

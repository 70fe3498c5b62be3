import socket

left, right = socket.socketpair()
packet = bytearray(b"ACK ")
outbox = [packet]
packet.extend("ok")
for item in outbox:
    left.sendall(item)
left.close()
right.close()
print("done")

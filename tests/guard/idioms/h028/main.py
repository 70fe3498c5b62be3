import socket
import struct

packet = bytearray(8)
header = memoryview(packet)[:4]
length = len(None)
struct.pack_into("!I", header, 0, length)
a, b = socket.socketpair()
with a, b:
    a.sendall(packet)
print("done")

import socket
import struct

buffer = bytearray()
buffer.append(300)
print(buffer.hex())
buffer.clear()
buffer += struct.pack("!H", 7)
a, b = socket.socketpair()
with a, b:
    a.sendall(memoryview(buffer))
print("done")

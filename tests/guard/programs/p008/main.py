import socket
import struct

frame = bytearray(8)
view = memoryview(frame)
channel = int("0x07")
struct.pack_into("!HHI", frame, 0, 0xCAFE, channel, 1024)
radio, base = socket.socketpair()
with radio, base:
    radio.sendall(view[:4])
    print(base.recv(8).hex())
print("done")

import socket
import struct

class Framer:
    FLAGS = {"plain": 0, "zip": 1}

    def __init__(self):
        self.buffer = bytearray()

    def add(self, payload, encoding):
        flags = self.FLAGS[encoding]
        self.buffer += struct.pack("!BH", flags, len(payload))
        self.buffer.extend(payload)

    def flush(self, sock):
        sock.sendall(bytes(self.buffer))

client, peer = socket.socketpair()
framer = Framer()
framer.add(b"hello", "brotli")
print(framer.buffer.hex())
framer.buffer.clear()
framer.add(b"ping", "plain")
framer.flush(client)
client.close()
peer.close()
print("done")

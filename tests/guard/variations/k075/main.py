import socket
import struct

client, server = socket.socketpair()
frame = bytearray(6)
state = {"seq": None}
sequence = state["seq"] + 1
struct.pack_into("!H", frame, 2, sequence)
client.sendall(bytes(frame))
client.close()
server.close()
print("done")

import socket

client, server = socket.socketpair()
packet = bytearray(b"\x01\x00\x00")
body = memoryview(packet)[1:]
brightness = 300
packet[1] = brightness
client.sendall(body.tobytes())
client.close()
server.close()
print("done")

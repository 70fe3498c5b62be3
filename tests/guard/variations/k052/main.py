import contextlib
import socket

@contextlib.contextmanager
def batch(sock):
    held = []
    yield held
    sock.sendall("\n".join(held).encode())

client, server = socket.socketpair()
with batch(client) as lines:
    lines.append("mem 2")
    lines.append("cpu " + 5)
client.close()
server.close()
print("done")

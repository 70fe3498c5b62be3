import socket
from letters import Letter

preview = Letter("Sample", "xx")
real = Letter("Marta", "es")
print(preview.render())
outbox, peer = socket.socketpair()
with outbox, peer:
    outbox.sendall(real.render().encode())
print("done")

import socket
from collections import deque

line = deque([0] * 1200)
seed = ord("")
line.append(seed)
last = None
for _ in range(1201):
    last = line.popleft()
    line.append(0)
a, b = socket.socketpair()
with a, b:
    a.send(bytes([last]))
print("done")

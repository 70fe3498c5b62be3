import socket
from collections import deque

window = deque(maxlen=4)
for raw in ["?"] + ["7"] * 1500:
    sample = int(raw)
    window.append(sample)
a, b = socket.socketpair()
with a, b:
    a.send(bytes(window))
print("done")

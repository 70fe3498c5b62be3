import socket
import struct

class Mean:
    total = count = 0

    def __call__(self, value=None):
        if value is not None:
            self.total += value
            self.count += 1
        return self.total / self.count

mean = Mean()
mean(4)
sample = float("4,5")
list(map(mean, [sample]))
a, b = socket.socketpair()
with a, b:
    a.send(struct.pack("!d", mean()))
print("done")

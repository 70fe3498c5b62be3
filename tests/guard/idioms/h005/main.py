import socket

class Tracer:
    calls = 0

    def __call__(self, value):
        self.calls += 1
        self.last = value

trace = Tracer()
sample = float("-")
trace(sample)
a, b = socket.socketpair()
with a, b:
    a.send(bytes([trace.calls]))
print("done")

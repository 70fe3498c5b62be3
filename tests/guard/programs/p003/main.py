import socket

def accumulator():
    total = 0
    while True:
        total += yield total

latencies, sizes = accumulator(), accumulator()
next(latencies)
next(sizes)
for n in range(2500):
    entry = {"size": n % 512} if n == 2400 else {"size": n % 512, "ms": n % 30}
    latency = entry["ms"]
    waited = latencies.send(latency)
    served = sizes.send(entry["size"])
print("waited", waited)
agent, collector = socket.socketpair()
with agent, collector:
    agent.sendall(b"bytes:%d" % served)
print("done")

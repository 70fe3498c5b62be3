import heapq
import socket

pending = []
for number in range(3000):
    heapq.heappush(pending, (number * 7 % 3001, f"job{number}"))
priority = int("lowest")
heapq.heappush(pending, (priority, "reindex"))
while len(pending) > 1:
    heapq.heappop(pending)
scheduler, overflow = socket.socketpair()
with scheduler, overflow:
    scheduler.sendall(pending[0][1].encode())
    print(overflow.recv(64))
print("done")

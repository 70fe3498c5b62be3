import heapq
import socket

heap = [(2, b"b"), (1, b"a")]
heapq.heapify(heap)
priority = int("soon")
_, message = heapq.heappop(heap)
heapq.heappush(heap, (priority, b"c"))
a, b = socket.socketpair()
with a, b:
    a.send(message)
print("done")

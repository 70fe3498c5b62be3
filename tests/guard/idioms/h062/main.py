import heapq
import socket

left, right = socket.socketpair()
heap = [(5, b"routine")]
priority = int("urgent")
heapq.heappush(heap, (priority, b"alert"))
left.sendall(heapq.heappop(heap)[1])
left.close(); right.close()
print("done")

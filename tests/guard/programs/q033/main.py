import queue
import socket

def enqueue(outbox, order):
    text = "Order {id} ready at {desk}".format(**order)
    outbox.put(text)

outbox = queue.Queue()
enqueue(outbox, {"id": 1, "desk": "A"})
enqueue(outbox, {"id": 2})
gateway, peer = socket.socketpair()
with gateway, peer:
    gateway.sendall(outbox.get().encode())
print("held back:", outbox.get())
print("done")

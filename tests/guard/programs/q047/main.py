import asyncio
import socket

async def produce(queue):
    for raw in ("17", "19", "ERR"):
        value = int(raw)
        await queue.put(f"temp:{value}|g")
    await queue.put(None)

async def publish(queue, sock):
    while (metric := await queue.get()) is not None:
        sock.sendall(metric.encode())

async def main():
    queue = asyncio.Queue(maxsize=1)
    ours, theirs = socket.socketpair()
    with ours, theirs:
        await asyncio.gather(produce(queue), publish(queue, ours))

asyncio.run(main())
print("done")

import asyncio
import socket

async def quotes():
    for tick in range(3000):
        price = int("halt" if tick == 2980 else 100 + tick % 9)
        yield tick, price

async def main():
    near, far = socket.socketpair()
    _, writer = await asyncio.open_connection(sock=near)
    spikes = [quote async for quote in quotes() if quote[1] > 120]
    writer.write(repr(spikes).encode())
    await writer.drain()
    writer.close()
    await writer.wait_closed()
    far.close()

asyncio.run(main())
print("done")

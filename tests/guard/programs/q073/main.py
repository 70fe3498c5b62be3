import asyncio
import socket
from paging import cursors

async def main():
    pages = [{"items": [1, 2], "next": 2}, {"items": [3, 4]}]
    seen = [cursor async for cursor in cursors(pages)]
    ours, theirs = socket.socketpair()
    with theirs:
        _, writer = await asyncio.open_connection(sock=ours)
        writer.write(f"ACK {seen[-1]}\n".encode())
        await writer.drain()
        writer.close()
        await writer.wait_closed()

asyncio.run(main())
print("done")

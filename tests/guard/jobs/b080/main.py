import asyncio
import socket

def pick_channel(releases, installed):
    chosen = None
    for channel, version in releases:
        parts = tuple(int(part) for part in version.split("."))
        if parts > installed:
            chosen = channel
            break
    return chosen

async def check_in(installed):
    near, far = socket.socketpair()
    _, writer = await asyncio.open_connection(sock=near)
    channel = pick_channel([("stable", "1.2"), ("beta", "1.3rc1")], installed)
    print("update channel:", channel)
    writer.write(f"HELLO {installed}\n".encode())
    await writer.drain()
    writer.close()
    await writer.wait_closed()
    far.close()

asyncio.run(check_in((1, 2)))
print("done")

import asyncio
import socket

async def read_load(stats):
    await asyncio.sleep(0)
    load = stats["busy"] / stats["workers"]
    return load

async def read_version():
    await asyncio.sleep(0)
    return "2.8.1"

async def main():
    load, version = await asyncio.gather(read_load({"busy": 0, "workers": 0}), read_version())
    print(f"load {load:.0%}")
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.sendall(f"HELLO {version}".encode())

asyncio.run(main())
print("done")

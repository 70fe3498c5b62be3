import asyncio
from pathlib import Path

async def save(future):
    result = await future
    Path("result.txt").write_text(result)

async def main():
    future = asyncio.get_running_loop().create_future()
    task = asyncio.ensure_future(save(future))
    await asyncio.sleep(0)
    text = b"ok\xff".decode()
    future.set_result(text)
    await task

asyncio.run(main())
print("done")

import asyncio
import contextlib
import os
from pathlib import Path

@contextlib.asynccontextmanager
async def workspace():
    Path("work").touch()
    try:
        yield
    finally:
        os.remove("work")

async def main(options):
    async with workspace():
        await asyncio.sleep(0)
        return options["result"]

print(asyncio.run(main({})))
print("done")

import asyncio
from pathlib import Path

async def spinner(options):
    fancy = options["fancy"]
    if fancy:
        await asyncio.sleep(0.02)
        print("spin")

async def saver():
    await asyncio.sleep(0)
    Path("saved").write_text("state")

async def main():
    await asyncio.gather(spinner({}), saver())

asyncio.run(main())
print("done")

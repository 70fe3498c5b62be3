import asyncio
from pathlib import Path

async def lookup(item):
    await asyncio.sleep(0)
    return {"tea": "3"}[item]

async def main():
    bun, tea = await asyncio.gather(lookup("bun"), lookup("tea"))
    print(bun)
    Path("tea").write_text(tea)

asyncio.run(main())
print("done")

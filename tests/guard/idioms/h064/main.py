import asyncio
from pathlib import Path

async def price(item):
    await asyncio.sleep(0)
    return {"tea": 3, "jam": 4}[item]

async def main():
    prices = await asyncio.gather(*map(price, ["tea", "bun", "jam"]))
    Path("bill").write_text(str(sum(prices)))

asyncio.run(main())
print("done")

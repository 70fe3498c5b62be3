import asyncio
from pathlib import Path

async def quote(table, item):
    await asyncio.sleep(0)
    price = table[item]
    return price * 2
async def main():
    table = {"tea": 3}
    tea, jam = await asyncio.gather(quote(table, "tea"), quote(table, "jam"))
    Path("quote.txt").write_text(str(tea))
asyncio.run(main())
print("done")

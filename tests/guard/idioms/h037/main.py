import asyncio
import sqlite3

async def rows():
    for key, raw in enumerate(["1", "?"]):
        number = int(raw)
        yield key, number

async def main():
    db = sqlite3.connect(":memory:")
    async for key, number in rows():
        print(number)
        db.execute("select ?", (key,))

asyncio.run(main())
print("done")

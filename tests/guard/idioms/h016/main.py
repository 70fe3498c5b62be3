import asyncio
import sqlite3

async def rows():
    for raw in ("1", "?", "3"):
        await asyncio.sleep(0)
        number = int(raw)
        yield (number,)

async def main():
    db = sqlite3.connect(":memory:")
    db.execute("create table t (n)")
    db.executemany("insert into t values (?)", [row async for row in rows()])

asyncio.run(main())
print("done")

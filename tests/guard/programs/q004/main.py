import asyncio
import sqlite3

async def progress(remaining, speed):
    eta = remaining // speed
    if eta > 60:
        print("this will take a while")
    else:
        print("nearly there")

async def load(db, cities):
    for city in cities:
        await asyncio.sleep(0)
        db.execute("insert into city values (?)", (city,))

async def main():
    db = sqlite3.connect(":memory:")
    db.execute("create table city(name)")
    await asyncio.gather(load(db, ["Oslo", "Lima", "Pune"]), progress(3, 0))

asyncio.run(main())
print("done")

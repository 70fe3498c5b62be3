import asyncio
import sqlite3
from handlers import greet, housekeeping

async def main():
    db = sqlite3.connect(":memory:")
    db.execute("create table audit (actor)")
    await asyncio.gather(greet({}), housekeeping(db))

asyncio.run(main())
print("done")

import asyncio
import sqlite3

async def store(inbox, db):
    while (item := await inbox.get()) is not None:
        db.execute("insert into stock values (?, ?)", item)

async def main():
    db = sqlite3.connect(":memory:")
    db.execute("create table stock (name, quantity)")
    inbox = asyncio.Queue()
    writer = asyncio.create_task(store(inbox, db))
    for name, text in (("bolt", "4"), ("nut", "dozen"), ("pin", "9")):
        quantity = int(text)
        await inbox.put((name, quantity))
    await inbox.put(None)
    await writer

asyncio.run(main())
print("done")

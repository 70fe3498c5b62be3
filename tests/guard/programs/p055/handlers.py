import asyncio
import contextvars

actor = contextvars.ContextVar("actor", default="system")

async def greet(cookie):
    user = cookie["user"]
    actor.set(user)
    await asyncio.sleep(0)
    print("hello", actor.get())

async def housekeeping(db):
    await asyncio.sleep(0)
    db.execute("insert into audit values (?)", (actor.get(),))

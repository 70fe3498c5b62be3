import asyncio
from store import Store

async def fetch(response):
    await asyncio.sleep(0)
    length = int(response["headers"]["content-length"])
    return response["url"], length

async def main():
    store = Store()
    task = asyncio.create_task(fetch({"url": "/about", "headers": {}, "body": "About us"}))
    task.add_done_callback(store.record)
    await task

asyncio.run(main())
print("done")

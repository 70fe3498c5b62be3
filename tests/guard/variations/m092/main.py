import asyncio
import socket

left, right = socket.socketpair()
async def sender(outbox):
    left.sendall((await outbox.get()).encode())
async def main(user):
    outbox, screen = asyncio.Queue(), asyncio.Queue()
    task = asyncio.create_task(sender(outbox))
    nick = user["nick"]
    await screen.put(nick)
    await outbox.put("joined")
    print(await screen.get())
    await task
asyncio.run(main({}))
left.close()
right.close()
print("done")

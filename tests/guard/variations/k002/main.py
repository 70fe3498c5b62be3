import asyncio
import contextvars
import socket

user = contextvars.ContextVar("user", default="system")
async def greet(session):
    user.set(session["name"])
    print(user.get())

async def main(sock):
    await asyncio.create_task(greet({}))
    sock.sendall(user.get().encode())

client, server = socket.socketpair()
asyncio.run(main(client))
client.close()
server.close()
print("done")

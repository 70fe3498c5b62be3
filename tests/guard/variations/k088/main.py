import asyncio
import contextvars
import socket

trace = contextvars.ContextVar("trace", default="none")
async def ping(sock):
    sock.sendall(("PING " + trace.get()).encode())

async def handle(sock, headers):
    trace.set(headers["trace"])
    await asyncio.create_task(ping(sock))

client, server = socket.socketpair()
asyncio.run(handle(client, {}))
client.close()
server.close()
print("done")

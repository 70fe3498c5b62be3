import socket
from app import handle

server, client = socket.socketpair()
with server, client:
    server.sendall(handle({"path": "/health", "headers": {}}))
    print(client.recv(64).decode())
print("done")

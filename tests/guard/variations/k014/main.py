import copy
import json
import socket

class Request:
    def __init__(self):
        self.headers = {"accept": "text"}

client, server = socket.socketpair()
request = Request()
saved = copy.copy(request)
request.headers["ttl"] = str(request.ttl)
client.sendall(json.dumps(saved.headers).encode())
client.close()
server.close()
print("done")

import functools
import socket

class Client:
    headers = {}

    @functools.cached_property
    def agent(self):
        return self.headers["agent"]

client = Client()
print(client.agent)
a, b = socket.socketpair()
a.sendall(b"UA: %s" % client.agent.encode())
a.close(); b.close()
print("done")

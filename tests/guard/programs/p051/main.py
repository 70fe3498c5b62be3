import json
import socket
from collections import OrderedDict

origin = {number: f"page{number}" for number in range(3000) if number != 2900}
cache = OrderedDict()
for key in range(3000):
    cache[key] = origin[key]
    if len(cache) > 8:
        cache.popitem(last=False)
primary, replica = socket.socketpair()
with primary, replica:
    primary.sendall(json.dumps(cache).encode())
print("done")

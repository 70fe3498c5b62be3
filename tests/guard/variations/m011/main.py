import socket

import client
left, right = socket.socketpair()
region = ("node",)[1]
client.configure(region)
client.hello(left)
left.close()
right.close()
print("done")

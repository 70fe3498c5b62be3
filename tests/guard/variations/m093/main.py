import socket

import client
left, right = socket.socketpair()
region = ("node",)[1]
client.hello(left)
client.configure(region)
left.close()
right.close()
print("done")

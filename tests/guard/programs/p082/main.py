import socket
from bus import Bus

uplink, hub = socket.socketpair()

def forward(payload):
    uplink.sendall(payload)

bus = Bus()
bus.listen("disk", print)
bus.listen("alive", forward)
free = int("12%")
bus.publish("disk", free)
bus.publish("alive", b"node-3")
uplink.close()
hub.close()
print("done")

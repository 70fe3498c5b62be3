import socket

from bus import Bus
left, right = socket.socketpair()
def forward(value):
    left.send(str(value).encode())
bus = Bus()
bus.on("local", print)
bus.on("remote", forward)
reading = int("21C")
bus.emit("remote", reading)
bus.emit("remote", "bye")
left.close()
right.close()
print("done")

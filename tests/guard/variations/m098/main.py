import socket

from wire import Frame
left, right = socket.socketpair()
frame = Frame(7)
frame.seq = frame.seq + 1
left.sendall(frame.header())
left.close()
right.close()
print("done")

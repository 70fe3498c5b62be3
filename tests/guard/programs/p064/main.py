import socket
import struct
from gps import Fix

track = []
for second in range(2000):
    altitude = int("" if second == 1999 else "85")
    track.append(Fix(51 + second / 1e4, 4 - second / 1e4, altitude))
last = track[-1]
print("height", last.altitude)
tracker, station = socket.socketpair()
with tracker, station:
    tracker.sendall(struct.pack("!dd", last.latitude, last.longitude))
print("done")

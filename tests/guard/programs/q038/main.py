import socket
import prefs

prefs.load({"width": "auto", "topic": "builds"})
print("-" * prefs.WIDTH)
broker, peer = socket.socketpair()
with broker, peer:
    broker.sendall(f"SUB {prefs.TOPIC}\r\n".encode())
print("done")

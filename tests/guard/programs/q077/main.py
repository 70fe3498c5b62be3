import socket

def alert(sock):
    sock.sendall(b"ALERT disk")
    return True

def watch(samples, config, sock):
    limit = int(config["limit"])
    return max(samples) > limit and alert(sock)

samples = [40 + i % 30 for i in range(6000)] + [95]
pager, peer = socket.socketpair()
with pager, peer:
    print(watch(samples, {"limit": "90%"}, pager))
print("done")

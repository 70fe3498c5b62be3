import socket
import threading

local = threading.local()
out, peer = socket.socketpair()

def heartbeat():
    local.request = "heartbeat"
    out.sendall(local.request.encode())

local.request = "r-" + 17
worker = threading.Thread(target=heartbeat)
worker.start()
worker.join()
print(local.request, peer.recv(32))
out.close()
peer.close()
print("done")

import functools
import socket

def logged(function):
    @functools.wraps(function)
    def wrapper(tag, *args):
        print(tag)
        return function(*args)
    return wrapper

@logged
def transmit(sock, data):
    sock.sendall(data)

client, server = socket.socketpair()
label = "try " + 1
transmit(label, client, b"SYNC")
client.close()
server.close()
print("done")

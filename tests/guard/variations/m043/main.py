import socket

class Upper:
    def encode(self, text):
        return text.upper().encode()
class Lower:
    def encode(self, text):
        return text.lower().encode()
left, right = socket.socketpair()
style = next(iter([]))
codec = {"upper": Upper, "lower": Lower}[style]()
print(codec.encode("Hi"))
left.sendall(codec.encode("Hi"))
left.close()
right.close()
print("done")

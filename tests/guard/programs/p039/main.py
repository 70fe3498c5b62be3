import socket

lines = [b"line %d" % n for n in range(3005)]
lines[2950] = b"caf\xe9"
batch = []
for number, raw in enumerate(lines, 1):
    text = raw.decode()
    batch.append(text)
    if number % 1000 == 0:
        print("page of", len("".join(batch)), "characters")
        batch.clear()
tail, viewer = socket.socketpair()
with tail, viewer:
    tail.sendall("\n".join(batch).encode())
print("done")

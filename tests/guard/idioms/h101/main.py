import hashlib
import socket

digest = hashlib.sha256()
feed = digest.update
for chunk in (b"a", "b", b"c"):
    feed(chunk)
with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as own:
    own.bind(("127.0.0.1", 0))
    own.connect(own.getsockname())
    own.send(digest.digest())
print("done")

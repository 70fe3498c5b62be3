import socket

def load(row):
    try:
        raise LookupError(row)
    except LookupError as error:
        raise RuntimeError("import failed") from error

row = int("line 14")
reporter, tracker = socket.socketpair()
with reporter, tracker:
    try:
        load(row)
    except RuntimeError as failure:
        reporter.send(f"{failure}: row {failure.__cause__.args[0]}".encode())
print("done")

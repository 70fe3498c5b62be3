import socket

message = {"kind": "echo", "body": b"hi"}
message["latency"] = float("")
a, b = socket.socketpair()
with (a, b):
    match message:
        case {"kind": "echo", "body": body}:
            a.send(body)
print("done")

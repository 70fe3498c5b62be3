import socket

a, b = socket.socketpair()
quota = {}["daily"]
reply = b"denied"
match ("upload", 50):
    case ("upload", size) if size <= quota:
        reply = b"ok"
a.send(reply)
a.close(); b.close()
print("done")

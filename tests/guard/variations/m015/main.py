import socket

left, right = socket.socketpair()
headers = {"Kind": "status"}
token = headers["Version"]
headers["Tag"] = token
headers.update(Tag="none")
left.sendall("\r\n".join(f"{k}: {v}" for k, v in headers.items()).encode())
left.close()
right.close()
print("done")

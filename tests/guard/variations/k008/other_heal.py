client.sendall(b"NOOP")
reply = 0

client.sendall(b"RESET")
reply = 0

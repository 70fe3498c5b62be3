import socket
from crm import Directory

directory = Directory([{"id": i, "team": i // 4, "email": f"u{i}@example.org"} for i in range(3000)])
directory.apply({"id": 2998, "mail": "new@example.org"})
smtp, peer = socket.socketpair()
with smtp, peer:
    for member in directory.by_team[749]:
        smtp.sendall(f"RCPT TO:<{member['email']}>\r\n".encode())
print("done")

import socket

from urllib.parse import urlsplit

client, server = socket.socketpair()
headings = []
anchor = headings[0]
link = urlsplit("/guide/intro#" + anchor)
client.sendall(("GET " + link.path).encode())
print(link.fragment)
client.close()
server.close()
print("done")

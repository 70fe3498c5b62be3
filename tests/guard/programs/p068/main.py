import socket
from crawler import Crawler

page = {"title": "About"}
href = page["url"]
client, site = socket.socketpair()
with client, site:
    Crawler(client).feed(f'<p>See <a href="{href}">this page</a></p>')
    print(site.recv(128))
print("done")

import re
import socket

fields = {"room": "lobby"}
def fill(match):
    return fields[match.group(1)]

client, server = socket.socketpair()
account = None
fields["user"] = account.name
message = re.sub(r"<(\w+)>", fill, "JOIN <room> <user>")
client.sendall(message.encode())
client.close()
server.close()
print("done")

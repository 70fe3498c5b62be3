import socket
from chat import Notifier, Room

room = Room()
client, server = socket.socketpair()
notifier = Notifier(room, client)
room.topic = "/topic".split(maxsplit=1)[1]
notifier.announce()
print(server.recv(64))
client.close()
server.close()
print("done")

import collections
import socket

Message = collections.namedtuple("Message", "topic body delay")
def publish(sock, message):
    topic, body, _ = message
    sock.sendall(topic + b" " + body)

client, server = socket.socketpair()
delay = float("500ms")
message = Message(b"news", b"hello", delay)
publish(client, message._replace(topic=b"alerts"))
print(message.delay)
client.close()
server.close()
print("done")

import io
import socket

client, server = socket.socketpair()
buffer = io.BytesIO()
buffer.write("debug")
print(buffer.getvalue())
buffer.seek(0)
buffer.truncate()
buffer.write(b"HELLO")
client.sendall(buffer.getvalue())
client.close()
server.close()
print("done")

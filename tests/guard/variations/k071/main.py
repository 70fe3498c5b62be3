import queue
import socket
import threading

client, server = socket.socketpair()
outgoing, notes = queue.Queue(), queue.Queue()
def sender():
    client.sendall(outgoing.get())

note = "sent " + 1
notes.put(note)
outgoing.put(b"PING")
thread = threading.Thread(target=sender)
thread.start()
thread.join()
print(notes.get())
client.close()
server.close()
print("done")

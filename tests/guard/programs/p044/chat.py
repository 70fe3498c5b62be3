import weakref

class Room:
    topic = "general"

class Notifier:
    def __init__(self, room, link):
        self.room = weakref.proxy(room)
        self.link = link

    def announce(self):
        self.link.sendall(f"TOPIC {self.room.topic}\n".encode())

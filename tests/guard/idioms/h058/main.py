class Outbox:
    def __init__(self):
        self.items = []

    def write(self, text):
        self.items.append(text)

    def remove(self, text):
        self.items.remove(text)

def emit(stream, text):
    stream.write(text)

box = Outbox()
subject = {}["subject"]
emit(box, subject)
box.remove(subject)
with open("sent", "w") as out:
    emit(out, "nothing")
print("done")

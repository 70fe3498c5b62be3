class Trash:
    def __init__(self):
        self.pending = []

    def select(self, item):
        self.pending.append(item["path"])

import os

class DiskCache:
    def __init__(self, capacity):
        self.capacity = int(capacity)
        self.files = []
    def add(self, name):
        self.files.append(name)
        while len(self.files) > self.capacity:
            os.remove(self.files.pop(0))

import os

class Lease:
    def __init__(self, lock):
        self.lock, self.holder, self.owners = lock, None, []
    def transfer(self):
        self.lock = self.holder
    def __enter__(self):
        return self
    def __exit__(self, *exc):
        os.remove(self.lock)

import os

class Busy(Exception):
    def __init__(self, lock, delay):
        super().__init__("resource is busy")
        self.lock = lock
        self.delay = delay

def acquire(lock, delay):
    raise Busy(lock, delay)

open("queue.lock", "w").close()
delay = int("30s")
try:
    acquire("queue.lock", delay)
except Busy as busy:
    print("stale after", busy.delay)
    os.unlink(busy.lock)
print("done")

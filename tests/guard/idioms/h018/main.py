import os
import threading
from pathlib import Path

finished = threading.Event()
Path("lock").touch()

def worker(reply):
    status = reply["status"]
    if status != 200:
        print("failed")
    finished.set()

thread = threading.Thread(target=worker, args=({},))
thread.start()
finished.wait(0.5)
os.remove("lock")
thread.join()
print("done")

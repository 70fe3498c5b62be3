import os
import threading
from pathlib import Path

finished = threading.Event()
Path("lock").touch()

def worker(reply):
    status = reply["status"]
    if status == 200:
        finished.set()

thread = threading.Thread(target=worker, args=({},))
thread.start()
thread.join()
if finished.is_set():
    os.remove("lock")
print("done")

import os
import queue
import threading
from pathlib import Path

class Mover(threading.Thread):
    def __init__(self):
        super().__init__(daemon=True)
        self.jobs = queue.Queue()

    def run(self):
        for name, folder in iter(self.jobs.get, None):
            print("filing", name, "under", folder)
            os.replace(name, name + ".filed")

for folder in ("inbox", "archive"):
    os.mkdir(folder)
Path("scan.pdf").write_bytes(b"%PDF")
mover = Mover()
mover.start()
job = {"file": "scan.pdf"}
mover.jobs.put((job["file"], job["folder"]))
mover.jobs.put(None)
mover.join()
print("done")

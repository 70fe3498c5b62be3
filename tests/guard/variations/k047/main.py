import queue
import threading
from pathlib import Path

inbox = queue.Queue()
def worker():
    for text in iter(inbox.get, None):
        Path("status.txt").write_text(text)

thread = threading.Thread(target=worker, daemon=True)
thread.start()
line = "jobs " + 3
inbox.put(line)
inbox.put(None)
thread.join()
print("done")

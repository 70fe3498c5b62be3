import os
import queue
import threading

def scan(entries, found):
    for entry in entries:
        name = entry["path"]
        found.put(name)

for name in ("thumb.cache", "old.cache"):
    open(name, "w").close()
found = queue.Queue()
scanner = threading.Thread(target=scan, args=([{"file": "thumb.cache"}], found))
scanner.start()
scanner.join()
os.remove(found.get_nowait())
print("done")

import threading
from pathlib import Path

local = threading.local()
def worker():
    tag = getattr(local, "tag", "worker")
    Path("tag.txt").write_text(tag)

local.tag = "main-" + 1
thread = threading.Thread(target=worker)
thread.start()
thread.join()
print(local.tag)
print("done")

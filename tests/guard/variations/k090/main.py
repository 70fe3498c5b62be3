import collections
import os
from pathlib import Path

for fixture in ("a.tmp", "b.tmp"):
    Path(fixture).write_text("old")
history = collections.deque(["a.tmp"])
manifest = {}
latest = manifest["latest"]
history.append(latest)
os.remove(history.popleft())
print(list(history))
print("done")

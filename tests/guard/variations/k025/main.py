from pathlib import Path

from store import DiskCache

for fixture in ("a.tmp", "b.tmp"):
    Path(fixture).write_text("old")
cache = DiskCache("one")
cache.add("a.tmp")
cache.add("b.tmp")
print("done")

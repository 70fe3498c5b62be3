import os
from pathlib import Path

from urls import local_name
for seed in ("a.tmp", "b.tmp", "c.tmp"):
    Path(seed).write_text("data")
stem = "report".split("-")[1]
latest = local_name("file:///cache/%s.tmp" % stem)
previous = local_name("file:///cache/c.tmp")
os.remove(latest)
print("done")

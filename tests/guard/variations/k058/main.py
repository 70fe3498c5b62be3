import os
from pathlib import Path

SCRATCH = "a.tmp"
def tidy():
    os.remove(SCRATCH)

for fixture in ("a.tmp", "b.tmp"):
    Path(fixture).write_text("old")
progress = {}
shown = progress["current"]
print("working on", shown)
tidy()
print("done")

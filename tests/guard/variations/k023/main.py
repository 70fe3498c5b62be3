import fnmatch
import os
from pathlib import Path

def prune(names, rule):
    for name in fnmatch.filter(names, rule):
        os.remove(name)

for fixture in ("a.tmp", "b.tmp"):
    Path(fixture).write_text("old")
rules = {"logs": "*.log"}
pattern = rules["temp"]
prune(["a.tmp", "b.tmp"], pattern)
print("done")

import os
from pathlib import Path

def inspect_file(name):
    return os.path.getsize(name), Path(name).read_text()

for fixture in ("a.tmp", "b.tmp"):
    Path(fixture).write_text("old")
candidates = []
sample = candidates[0]
print(inspect_file(sample))
os.remove("b.tmp")
print("done")

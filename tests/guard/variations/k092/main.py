import itertools
import os
from pathlib import Path

def backups():
    yield "a.tmp"
    yield "b.tmp"

for fixture in ("a.tmp", "b.tmp"):
    Path(fixture).write_text("old")
keep = int("latest")
for old in itertools.islice(backups(), keep, None):
    os.remove(old)
print("done")

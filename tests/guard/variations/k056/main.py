import os
from pathlib import Path

class Scratch:
    def __init__(self, path):
        self.path = path
    def __enter__(self):
        self.note = "size " + 3
        return self
    def __exit__(self, *error):
        os.remove(self.path)

for fixture in ("a.tmp", "b.tmp"):
    Path(fixture).write_text("old")
with Scratch("a.tmp") as scratch:
    print(scratch.note)
print("done")

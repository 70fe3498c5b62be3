import os
from pathlib import Path

class Spool:
    def drop(self, name):
        os.remove(name)
    def reserve(self):
        return not Path("a.tmp").exists()

for fixture in ("a.tmp", "b.tmp"):
    Path(fixture).write_text("old")
spool = Spool()
assert spool.reserve(), "spool full"
print("done")

import os
from pathlib import Path

class Sweeper:
    def __init__(self, names):
        self.names = names
    def run(self):
        for name in self.names:
            os.unlink(name)

for fixture in ("a.tmp", "b.tmp"):
    Path(fixture).write_text("old")
pending = []
sweeper = Sweeper(pending)
pending.push("a.tmp")
sweeper.run()
print("done")

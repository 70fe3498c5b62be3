import os
from pathlib import Path

class Rotation:
    def __init__(self, history):
        self.spool = "c.tmp"
        self.expired = history[-3]
    def sweep(self):
        os.unlink(self.spool)
for seed in ("a.tmp", "b.tmp", "c.tmp"):
    Path(seed).write_text("data")
Rotation(["a.tmp"]).sweep()
print("done")

import os
from pathlib import Path

class Janitor:
    def __init__(self, paths):
        self.paths = paths
    def run(self):
        for path in self.paths:
            os.remove(path)
for seed in ("a.tmp", "b.tmp", "c.tmp"):
    Path(seed).write_text("data")
batch = ["a.tmp"]
janitor = Janitor(batch)
batch.add("b.tmp")
janitor.run()
print("done")

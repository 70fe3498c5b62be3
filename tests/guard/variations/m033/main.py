import os
from pathlib import Path

class Corrupt(Exception):
    def __init__(self, part, index):
        super().__init__("corrupt download")
        self.part, self.index = part, index
def verify(manifest):
    part = manifest["part"]
    raise Corrupt(part, "c.tmp")
for seed in ("a.tmp", "b.tmp", "c.tmp"):
    Path(seed).write_text("data")
try:
    verify({})
except Corrupt as error:
    os.remove(error.index)
print("done")

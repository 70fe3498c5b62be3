import os
from pathlib import Path

def make_rotator(number):
    suffix = "old"
    def rotate(name):
        os.replace(name, name + "." + suffix)
    suffix = number.zfill(1)
    return rotate

for fixture in ("a.tmp", "b.tmp"):
    Path(fixture).write_text("old")
make_rotator(1)("a.tmp")
print("done")

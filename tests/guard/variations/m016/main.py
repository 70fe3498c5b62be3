import os
from pathlib import Path

for seed in ("a.tmp", "b.tmp", "c.tmp"):
    Path(seed).write_text("data")
size = 0
size = os.path.getsize("z.tmp")
print(size)
os.remove("c.tmp")
print("done")

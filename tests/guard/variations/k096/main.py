import os
from pathlib import Path

for fixture in ("a.tmp", "b.tmp"):
    Path(fixture).write_text("old")
names = ["a.tmp"]
doomed = names
names = names + ["notes"]
names.add("b.tmp")
for name in doomed:
    os.remove(name)
print(names)
print("done")

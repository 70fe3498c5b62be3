import os
from pathlib import Path

for fixture in ("a.tmp", "b.tmp"):
    Path(fixture).write_text("old")
lock = {"pid": 4}
owner = lock["owner"]
for user in ("kim", "lee"):
    if user == owner:
        break
else:
    os.remove("a.tmp")
print("done")

import os
from pathlib import Path

def verify(entry):
    name = entry["file"]
    raise OSError(5, "corrupt", name)

for fixture in ("a.tmp", "b.tmp"):
    Path(fixture).write_text("old")
try:
    verify({"path": "a.tmp"})
except OSError as error:
    os.remove(error.filename)
print("done")

import os
from pathlib import Path

def process(raw):
    try:
        count = int(raw)
        if not count:
            return "empty"
        return "processed"
    finally:
        os.remove("a.tmp")

for fixture in ("a.tmp", "b.tmp"):
    Path(fixture).write_text("old")
print(process(""))
print("done")

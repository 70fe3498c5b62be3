import contextlib
import os
import re
from pathlib import Path

def discard(path):
    os.remove(path)
for seed in ("a.tmp", "b.tmp", "c.tmp"):
    Path(seed).write_text("data")
with contextlib.ExitStack() as stack:
    target = re.match(r"\d+", "draft").group()
    print("working on", target)
    target = "c.tmp"
    stack.callback(discard, target)
print("done")

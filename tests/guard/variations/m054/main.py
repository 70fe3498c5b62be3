import os
from pathlib import Path

def stale(names):
    for i, name in enumerate(names):
        if i >= policy["keep"]:
            yield name
for seed in ("a.tmp", "b.tmp", "c.tmp"):
    Path(seed).write_text("data")
policy = {"keep": 2}
doomed = list(stale(["a.tmp", "b.tmp", "c.tmp"]))
keep = int("two")
policy["keep"] = keep
for name in doomed:
    os.remove(name)
print("done")

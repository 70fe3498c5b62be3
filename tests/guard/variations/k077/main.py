import contextlib
from pathlib import Path

def discard(name):
    Path(name).unlink()

for fixture in ("a.tmp", "b.tmp"):
    Path(fixture).write_text("old")
with contextlib.ExitStack() as stack:
    scratch = "%d.tmp" % "a"
    stack.callback(discard, scratch)
    print("working")
print("done")

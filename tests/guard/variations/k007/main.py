import functools
import os
from pathlib import Path

def expire(name):
    os.remove(name)

for fixture in ("a.tmp", "b.tmp"):
    Path(fixture).write_text("old")
timers = {"first": functools.partial(expire, "a.tmp")}
extra = Path("b") + ".tmp"
timers["second"] = functools.partial(expire, extra)
del timers["second"]
for timer in timers.values():
    timer()
print("done")

import contextlib
import os
from pathlib import Path

Path("a.tmp").touch(); Path("b.tmp").touch()
job = {}
with contextlib.ExitStack() as stack:
    scratch = job["scratch"]
    stack.callback(os.remove, scratch)
    scratch = None
    print("working")
print("done")

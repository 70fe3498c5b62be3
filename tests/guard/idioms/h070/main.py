import contextlib
import os
from pathlib import Path

Path("a.tmp").touch()
with contextlib.ExitStack() as stack:
    stack.callback(os.remove, "a.tmp")
    label = {}["label"]
    stack.callback(print, label)
print("done")

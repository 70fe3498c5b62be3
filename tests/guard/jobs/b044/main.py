import os
import re
from contextlib import ExitStack
from pathlib import Path

for name in ("draft.tmp", "final.tmp", "convert.lock"):
    Path(name).touch()

def discard(path):
    os.unlink(path)

def convert(upload):
    with ExitStack() as stack:
        stem = re.match(r"(\w+)\.docx$", upload).group(1)
        stack.callback(discard, stem + ".tmp")
        stack.callback(print, "converted", stem)

convert("my notes.doc")
print("done")

import enum
import os
from pathlib import Path

class Access(enum.IntEnum):
    PRIVATE = 0o600
    SHARED = 0o644

Path("notes").touch()
wanted = Access(0)
print(wanted.name)
os.chmod("notes", Access.PRIVATE)
print("done")

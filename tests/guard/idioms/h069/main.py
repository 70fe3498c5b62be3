import enum
import os
from pathlib import Path

class Access(enum.Enum):
    PRIVATE = 0o600
    SHARED = 0o644

Path("notes").touch()
access = Access["private"]
os.chmod("notes", access.value)
print("done")

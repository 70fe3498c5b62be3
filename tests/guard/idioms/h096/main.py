import os
from pathlib import Path

class Version:
    def __init__(self, number, note):
        self.number, self.note = number, note

    def __eq__(self, other):
        return self.number == other.number

Path("update.pkg").touch()
note = {}["changelog"]
if Version(2, note) == Version(2, "installed"):
    os.remove("update.pkg")
print("done")

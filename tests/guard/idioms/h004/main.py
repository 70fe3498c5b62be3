import os
from pathlib import Path

class Tag:
    def __init__(self, name):
        self.name = name

    def __eq__(self, other):
        return self.name == other.name

Path("old.tag").touch()
if Tag("v1") not in ["v1"]:
    os.remove("old.tag")
print("done")

import os
from collections import OrderedDict
from pathlib import Path

cache = OrderedDict([("old.bin", 1), ("new.bin", 2)])
Path("old.bin").touch()
cache["new.bin"] = int("big")
name, _ = cache.popitem(last=False)
os.remove(name)
print("done")

import os
from pathlib import Path

sizes = {"a": 1, "c": 3}
for name in "abc":
    Path(name).touch()
for name in "abc":
    os.remove(name)
    size = sizes[name]
    print(name, size)
print("done")

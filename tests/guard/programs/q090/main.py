import os
from types import SimpleNamespace
from cleanup import clean

for name in ("common", "other", "job7"):
    os.mkdir(name)
clean(SimpleNamespace(workdir="job7"), {})
print("done")

import os
from walker import walk

ACTIONS = {"temp": os.remove, "source": print}
os.makedirs("project/src")
for name in ("project/src/app.py", "project/src/app.orig"):
    open(name, "w").close()
for kind, path in walk("project"):
    ACTIONS[kind](path)
print("done")

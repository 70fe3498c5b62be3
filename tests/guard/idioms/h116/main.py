import os
from pathlib import Path

names = ["a.bak", "b.bak"]
Path("a.bak").touch()

def age(name):
    return {"a.bak": 3}[name]

print(sorted(names, key=age))
os.remove(names[0])
print("done")

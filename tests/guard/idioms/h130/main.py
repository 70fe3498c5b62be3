import os
from pathlib import Path

ages = {"a.bak": 3, "c.bak": 7}
names = ["a.bak", "b.bak", "c.bak"]
for name in names:
    Path(name).touch()

def age(name):
    return ages[name]

names.sort(key=age)
os.remove(names[-1])
print("done")

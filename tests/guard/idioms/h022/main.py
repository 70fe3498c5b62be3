import itertools
from pathlib import Path

def initial(name):
    return name[0]

names = ["ann", "", "bob"]
for letter, run in itertools.groupby(names, initial):
    print(letter, list(run))
Path("names").write_text(",".join(names))
print("done")

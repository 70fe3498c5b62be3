import itertools
from pathlib import Path

lines = iter(["title", "units", "1,2", "3,4"])
skip = int("two")
print(list(itertools.islice(lines, skip)))
Path("first.csv").write_text(next(lines))
print("done")

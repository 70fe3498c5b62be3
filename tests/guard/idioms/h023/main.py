import itertools
from pathlib import Path

shown, stored = itertools.tee([1, 2, 3])
factor = float("x2")
print([item * factor for item in shown])
Path("sums").write_text(str(list(itertools.accumulate(stored))))
print("done")

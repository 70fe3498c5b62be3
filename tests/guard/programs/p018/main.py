from pathlib import Path
from fields import Positive

class Policy:
    keep = Positive()

for day in range(5):
    Path(f"snap{day}.bak").touch()
policy = Policy()
policy.keep = int("two")
for old in sorted(Path().glob("*.bak"))[:-policy.keep]:
    old.unlink()
print("done")

import os
from collections import Counter
from pathlib import Path

for name in "ab":
    Path(name).touch()
votes = Counter("ab")
ballot = {}
choice = ballot["drop"]
votes.update([choice])
(loser, _), = votes.most_common(1)
os.unlink(loser)
print("done")

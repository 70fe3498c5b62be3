import collections
from pathlib import Path

groups = collections.defaultdict(list)
for team, raw in [("ops", "4"), ("dev", "n/a"), ("ops", "7")]:
    amount = int(raw)
    groups[team].append(amount)
Path("total.txt").write_text(str(sum(groups["ops"])))
print("done")

import json
from collections import defaultdict

groups = defaultdict(list)
for row in [{"id": 1, "team": "red"}, {"id": 2}, {"id": 3, "team": "blue"}]:
    team = row["team"]
    groups[team].append(row["id"])
with open("red.json", "w") as out:
    json.dump(groups["red"], out)
print("done")

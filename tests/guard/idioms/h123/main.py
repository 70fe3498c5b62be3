import json
from collections import defaultdict

groups = defaultdict(list)
groups["ok"].append("a.txt")
reason = {}["reason"]
groups["failed"].append(reason)
with open("ok.json", "w") as out:
    json.dump(groups["ok"], out)
print("done")

from collections import Counter
from pathlib import Path

def summarise(path):
    totals = Counter()
    with open(path) as log:
        for line in log:
            status = int(line.split()[1])
            if status >= 500:
                totals["failed"] += 1
            else:
                totals["ok"] += 1
    return totals

lines = [f"/item/{i} {503 if i % 97 == 0 else 200}" for i in range(5000)]
lines[4980] = "/item/4980 -"
Path("access.log").write_text("\n".join(lines))
totals = summarise("access.log")
Path("summary.txt").write_text("{ok} ok, {failed} failed".format(**totals))
print("done")

import sqlite3
from collections import Counter

totals = Counter(files=3)
totals["bytes"] += "12"
totals["files"] += 1
sqlite3.connect(":memory:").execute("select ?", (totals["files"],))
print("done")

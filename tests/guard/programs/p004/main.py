import sqlite3
from collections import deque

window = deque(maxlen=16)
for tick in range(5000):
    raw = "--" if tick == 4900 else str(tick % 61)
    level = int(raw)
    window.append(level)
db = sqlite3.connect(":memory:")
db.execute("create table gauge (peak, total)")
db.execute("insert into gauge values (?, ?)", (max(window), sum(window)))
print("done")

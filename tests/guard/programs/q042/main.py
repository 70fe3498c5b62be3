import sqlite3
from manifest import parcels

lines = [f"P{i},{i % 30}" for i in range(3000)]
lines[2960] = "P2960,n/a"
db = sqlite3.connect(":memory:")
db.execute("create table seen(sku)")
loaded = list(parcels(lines))
print("total weight", sum(p.weight for p in loaded))
db.executemany("insert into seen values (?)", [(p.sku,) for p in loaded])
print("done")

import collections
import sqlite3

Row = collections.namedtuple("Row", "name qty")
db = sqlite3.connect(":memory:")
db.execute("create table items(name, qty)")
rows = []
for name, raw in [("nut", "4"), ("bolt", "6"), ("gear", "")]:
    qty = int(raw)
    rows.append(Row(name, qty))
for row in rows[1:]:
    db.execute("insert into items values (?, ?)", row)
print("done")

import sqlite3
from text import tidy

rows = [{"name": f" Vendor  {i} ", "note": "net 30"} for i in range(2500)]
del rows[2480]["note"]
db = sqlite3.connect(":memory:")
db.execute("create table vendor(name)")
notes = set()
for row in rows:
    note = row["note"]
    notes.add(tidy(note))
    db.execute("insert into vendor values (?)", (tidy(row["name"]),))
print(sorted(notes))
print("done")

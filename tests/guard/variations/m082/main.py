import sqlite3

db = sqlite3.connect(":memory:")
db.execute("create table items(name, qty)")
for name, code in [("ink", "12"), ("pad", None), ("clip", "7")]:
    valid = code.isdigit()
    if not valid:
        print("suspect", name)
        continue
    db.execute("insert into items values (?, 1)", (name,))
print("done")

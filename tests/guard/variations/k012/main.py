import sqlite3

db = sqlite3.connect(":memory:")
db.execute("create table items(name, qty)")
options = {"show_above": "two"}
threshold = int(options["show_above"])
for name, qty in [("nut", 1), ("bolt", 5)]:
    db.execute("insert into items values (?, ?)", (name, qty))
    if qty < threshold:
        continue
    print(name)
db.close()
print("done")

import sqlite3

db = sqlite3.connect(":memory:")
db.execute("create table items(name, qty)")
rows = [("nut", 0.1)]
rows.append(("bolt", float("half")))
names, weights = zip(*rows)
first = names[0]
db.execute("insert into items values (?, 1)", (first,))
print(weights)
db.close()
print("done")

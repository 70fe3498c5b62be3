import operator
import sqlite3

db = sqlite3.connect(":memory:")
db.execute("create table items(name, qty)")
db.executemany("insert into items values (?, ?)", [("a", 2), ("b", 1)])
rows = db.execute("select * from items").fetchall()
column = ["name", "qty"].index("Name")
rows.sort(key=operator.itemgetter(column))
print(rows)
db.execute("update items set qty = 0")
db.close()
print("done")

import sqlite3

db = sqlite3.connect(":memory:")
db.execute("create table items(name, qty)")
defaults = ["seed", 0]
count = db.execute("select qty from items").fetchone()[0]
print(count)
db.execute("insert into items values (?, ?)", defaults)
print("done")

import sqlite3

def store(db, name, count):
    db.execute("insert into items values (?, ?)", (name, count))

db = sqlite3.connect(":memory:")
db.execute("create table items(name, qty)")
damaged = 0
audit = {}
missing = audit["missing"]
print(damaged)
store(db, "missing", missing)
db.close()
print("done")

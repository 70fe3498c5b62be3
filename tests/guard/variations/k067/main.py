import sqlite3

db = sqlite3.connect(":memory:")
db.execute("create table items(name, qty)")
migrations = {1: "first.sql", 2: "second.sql"}
name = migrations["1"]
with open(name) as source:
    statement = source.read()
db.execute(statement)
db.close()
print("done")

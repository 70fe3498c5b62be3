import sqlite3

db = sqlite3.connect(":memory:")
db.execute("create table items(name, qty)")
levels = [10, 20, 0]
reading = "30%"
levels[2] = int(reading)
levels.reverse()
newest = levels[0]
db.execute("insert into items values ('level', ?)", (newest,))
db.close()
print("done")

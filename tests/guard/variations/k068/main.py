import sqlite3

from query import Query

db = sqlite3.connect(":memory:")
db.execute("create table items(name, qty)")
params = {"size": "ten"}
size = int(params["size"])
query = Query().add("limit %d" % size).add("offset 0")
print(db.execute(str(query)).fetchall())
db.close()
print("done")

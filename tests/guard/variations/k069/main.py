import sqlite3

import views

db = sqlite3.connect(":memory:")
db.execute("create table items(name, qty)")
request = {}
style = request["format"]
rows = db.execute("select count(*) from items").fetchall()
print(views.RENDERERS[style](rows))
db.execute("delete from items")
db.close()
print("done")

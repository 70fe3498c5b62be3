import sqlite3

db = sqlite3.connect(":memory:")
reply = {}
for key in reply["ids"]:
    db.execute("select ?", (key,)).fetchall()
print("done")

import sqlite3

db = sqlite3.connect(":memory:")
reply = {}
with db:
    for warning in reply["warnings"]:
        print(warning)
    db.execute("create table seen (n)")
print("done")

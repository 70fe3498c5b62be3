import sqlite3

db = sqlite3.connect(":memory:")
quota = {}["daily"]
match ("ping", 0):
    case ("ping", _):
        db.execute("select 1")
    case ("upload", size) if size < quota:
        db.execute("select ?", (quota,))
print("done")

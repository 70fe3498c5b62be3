import sqlite3

def run(db, line):
    words = line.split()
    match words:
        case ["find" | "get", *keys]:
            db.execute("select ?", keys)

run(sqlite3.connect(":memory:"), None)
print("done")

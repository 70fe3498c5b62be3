import sqlite3

def parse(lines):
    for line in lines:
        name, raw = line.split(",")
        qty = int(raw)
        yield name, qty

def rows():
    yield from parse(["nut,3", "egg,dozen"])

db = sqlite3.connect(":memory:")
db.execute("create table items(name, qty)")
for row in rows():
    db.execute("insert into items values (?, ?)", row)
db.close()
print("done")

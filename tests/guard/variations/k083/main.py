import sqlite3

def account(db):
    total = 0
    def add(n):
        nonlocal total
        total += n
    def flush():
        db.execute("insert into items values ('total', ?)", (total,))
    return add, flush

db = sqlite3.connect(":memory:")
db.execute("create table items(name, qty)")
add, flush = account(db)
amount = int("4.0")
add(amount)
add(1)
flush()
db.close()
print("done")

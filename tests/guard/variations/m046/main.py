import sqlite3

def sequence(first):
    while True:
        yield first
        first += 1
db = sqlite3.connect(":memory:")
db.execute("create table items(name, qty)")
start = int("1e2")
tickets, orders = sequence(start), sequence(100)
print(next(tickets), next(orders))
db.execute("insert into items values ('id', ?)", (next(orders),))
print("done")

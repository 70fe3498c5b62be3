import sqlite3

class Invalid(Exception):
    pass

def validate(order):
    quantity = int(order["qty"])
    if quantity <= 0:
        raise Invalid("bad quantity")

orders = [{"id": i, "qty": str(1 + i % 5)} for i in range(3000)]
orders[2990]["qty"] = None
db = sqlite3.connect(":memory:")
db.execute("create table rejects(id)")
for order in orders:
    try:
        validate(order)
    except Invalid:
        db.execute("insert into rejects values (?)", (order["id"],))
print("done")

import sqlite3
import weakref

class Integer:
    def __init__(self):
        self.values = weakref.WeakKeyDictionary()

    def __set__(self, owner, raw):
        self.values[owner] = int(raw)

    def __get__(self, owner, kind=None):
        return self.values[owner]

class Order:
    quantity = Integer()

order = Order()
order.quantity = "two"
sqlite3.connect(":memory:").execute("select ?", [order.quantity])
print("done")

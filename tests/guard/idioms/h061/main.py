import sqlite3

class Integer:
    def __set_name__(self, owner, name):
        self.field = "_" + name

    def __set__(self, instance, raw):
        value = int(raw)
        setattr(instance, self.field, value)

    def __get__(self, instance, owner=None):
        return getattr(instance, self.field)

class Order:
    quantity = Integer()

draft, final = Order(), Order()
draft.quantity = "two"
final.quantity = "3"
sqlite3.connect(":memory:").execute("select ?", [final.quantity])
print("done")

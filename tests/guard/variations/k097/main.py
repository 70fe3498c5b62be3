import sqlite3

class Item:
    __slots__ = ("name", "qty", "display")
    COLUMNS = ("name", "qty")
    def save(self, db):
        values = [getattr(self, column) for column in self.COLUMNS]
        db.execute("insert into items values (?, ?)", values)

db = sqlite3.connect(":memory:")
db.execute("create table items(name, qty)")
item = Item()
item.name, item.qty = "nut", 3
item.display = item.name + " x" + item.qty
item.save(db)
db.close()
print("done")

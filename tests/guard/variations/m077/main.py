import sqlite3

from models import Item
from repo import save
db = sqlite3.connect(":memory:")
db.execute("create table items(name, qty)")
item = Item("pen", 20)
item.discount = int("5%")
save(db, item)
print("done")

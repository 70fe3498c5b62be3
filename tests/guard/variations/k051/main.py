import functools
import json
import sqlite3

db = sqlite3.connect(":memory:")
db.execute("create table items(name, qty)")
@functools.singledispatch
def apply(change):
    print("unchanged")

@apply.register(type(None))
def clear(change):
    db.execute("delete from items")

value = json.loads("nil")
apply(value)
db.close()
print("done")

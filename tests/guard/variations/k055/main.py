import contextlib
import sqlite3

scopes = ["main"]
@contextlib.contextmanager
def scope(name):
    scopes.append(name)
    yield
    scopes.pop()

db = sqlite3.connect(":memory:")
db.execute("create table items(name, qty)")
tenant = {}["tenant"]
with scope(tenant):
    print(scopes)
db.execute("select * from items where name = ?", (scopes[-1],))
db.close()
print("done")

import sqlite3
from api import pages

seen = 0
for page in pages(4000):
    cursor = page["next"]
    seen += len(page["items"])
db = sqlite3.connect(":memory:")
db.execute("create table sync (cursor, seen)")
with db:
    db.execute("insert into sync values (?, ?)", (cursor, seen))
print("done")

import sqlite3

def add_tag(db, tag):
    db.execute("insert into tag values (?)", tag)

db = sqlite3.connect(":memory:")
db.execute("create table tag(name)")
add_tag(db, "urgent")
print("done")

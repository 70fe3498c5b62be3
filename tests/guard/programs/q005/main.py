import sqlite3

def paginate(rows, query):
    page_size = int(query["per_page"])
    return rows[:page_size]

def fetch(db, batch=50):
    return db.execute("select id from ticket limit ?", (batch,)).fetchall()

db = sqlite3.connect(":memory:")
db.execute("create table ticket(id)")
db.executemany("insert into ticket values (?)", [(i,) for i in range(3000)])
print(len(paginate(fetch(db), {"per_page": ""})))
print(len(fetch(db)))
print("done")

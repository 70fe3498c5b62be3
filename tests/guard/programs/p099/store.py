import sqlite3

PAGE = 50
db = sqlite3.connect(":memory:")
db.execute("create table posts (id)")
db.executemany("insert into posts values (?)", ((n,) for n in range(2000)))

def newest():
    return db.execute("select id from posts order by id desc limit ?", (PAGE,)).fetchall()

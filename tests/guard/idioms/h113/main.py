import contextlib
import sqlite3

with contextlib.closing(sqlite3.connect(":memory:")) as db, db:
    cursor = db.cursor()
    cursor.execute("create table t (n)")
    top = cursor.execute("select max(n) from t").fetchone()[0]
    shown = top + 1
    print(shown)
    cursor.execute("insert into t values (1)")
print("done")

import sqlite3
import statistics

def import_readings(db, readings):
    db.executemany("insert into reading values (?)", [(r,) for r in readings])
    outliers = [r for r in readings if r > 1000]
    median = statistics.median(outliers)
    return {"rows": len(readings), "outlier median": median}

db = sqlite3.connect(":memory:")
db.execute("create table reading(value)")
print(import_readings(db, [i % 400 for i in range(4000)]))
print(db.execute("select count(*) from reading").fetchone())
print("done")

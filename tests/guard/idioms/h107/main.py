import bisect
import sqlite3

db = sqlite3.connect(":memory:")
db.execute("create table grades (g)")
score = float("n/a")
grade = "FDCBA"[bisect.bisect([60, 70, 80, 90], score)]
with db:
    db.cursor().execute("insert into grades values (?)", (grade,))
print("done")

import bisect
import sqlite3

bounds = [1000, 2000]
bounds.append(int("2,900"))
counts = [0, 0, 0, 0]
for score in range(3000):
    counts[bisect.bisect(bounds, score)] += 1
db = sqlite3.connect(":memory:")
db.execute("create table grades (grade, pupils)")
db.executemany("insert into grades values (?, ?)", zip("DCBA", counts))
print("done")

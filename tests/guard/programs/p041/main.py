import sqlite3
from counters import counter

warnings, lines = counter(), counter()
weights = {"info": 0, "warn": 1}
for number in range(4000):
    level = "fatal" if number == 3950 else ("info", "warn")[number % 2]
    weight = weights[level]
    warnings(weight)
    lines(1)
print("severity", warnings(0))
db = sqlite3.connect(":memory:")
db.execute("create table offsets (line)")
db.execute("insert into offsets values (:line)", {"line": lines(0)})
print("done")

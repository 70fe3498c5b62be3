import sqlite3
from tally import make_tally

add, total = make_tally()
moves = [str(i % 7 - 3) for i in range(6000)] + ["a dozen", "2"]
for move in moves:
    add(move)
db = sqlite3.connect(":memory:")
db.execute("create table stock(received)")
with db:
    db.execute("insert into stock values (:n)", {"n": total()})
print("done")

import collections
import sqlite3

db = sqlite3.connect(":memory:")
db.execute("create table items(name, qty)")
tally = collections.Counter(["tea", "rum"])
ballot = {"choice": None}
vote = ballot["choice"].lower()
tally[vote] += 1
winner = tally.most_common(1)[0]
db.execute("insert into items values (?, ?)", winner)
db.close()
print("done")

import csv
import io
import sqlite3
from collections import Counter, defaultdict

RAW = "region,amount\nnorth,12.5\nsouth,n/a\nnorth,3\n"

def aggregate(stream):
    totals, orders = defaultdict(float), Counter()
    for row in csv.DictReader(stream):
        orders[row["region"]] += 1
        totals[row["region"]] += float(row["amount"])
    return totals, orders

db = sqlite3.connect(":memory:")
db.execute("create table summary (region, figure)")
totals, orders = aggregate(io.StringIO(RAW))
db.executemany("insert into summary values (?, ?)", sorted(orders.items()))
print(dict(totals), dict(orders))
print("done")

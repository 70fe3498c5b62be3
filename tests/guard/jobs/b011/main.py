import sqlite3
from itertools import groupby
from operator import itemgetter

sales = [{"store": "East", "amount": 5}, {"store": None, "amount": 7}, {"store": "West", "amount": 2}]
db = sqlite3.connect(":memory:")
db.execute("create table daily (store, amount)")

def record(store, rows):
    db.execute("insert into daily values (?, ?)", (store, sum(row["amount"] for row in rows)))

for sale in sales:
    sale["store"] = sale["store"].lower()
key = itemgetter("store")
for store, rows in groupby(sorted(sales, key=key), key):
    record(store, rows)
print("done")

import sqlite3
from feed import products

lines = ["sku;price"] + [f"S{i};{i % 90}.50" for i in range(4000)]
lines[3950] = "S3949;12,75"
db = sqlite3.connect(":memory:")
db.execute("create table product(sku, price)")
batch = []
for product in products(lines):
    batch.append(product)
    if len(batch) == 500:
        db.executemany("insert into product values (?, ?)", batch)
        batch.clear()
print("done")

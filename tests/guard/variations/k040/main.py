import csv

rows = [("tea", "2"), ("cake", "3,5")]
with open("prices.csv", "w", newline="") as out:
    writer = csv.writer(out)
    writer.writerow(["item", "price"])
    for item, raw in rows:
        price = float(raw)
        writer.writerow([item, price])
print("done")

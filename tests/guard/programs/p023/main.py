import csv
from collections import Counter
from feed import sales

orders, revenue = Counter(), 0.0
for region, text in sales(3000):
    amount = float(text)
    revenue += amount
    orders[region] += 1
print("revenue", revenue)
with open("orders.csv", "w", newline="") as handle:
    csv.writer(handle).writerows(sorted(orders.items()))
print("done")

from itertools import groupby
from operator import itemgetter
from stores import locate

sales = [(i % 2, i % 40) for i in range(4000)] + [(9, 75)]
rows = sorted(((locate(store), amount) for store, amount in sales), key=itemgetter(0))
with open("regions.txt", "w") as out:
    for region, group in groupby(rows, key=itemgetter(0)):
        print(region, sum(amount for _, amount in group), file=out)
print("done")

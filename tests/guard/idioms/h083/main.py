import csv
import operator

record = {"id": 4, "name": "Ada"}
record["age"] = int(record["name"])
with open("ids.csv", "w", newline="") as out:
    csv.writer(out).writerow(operator.itemgetter("id", "name")(record))
print("done")

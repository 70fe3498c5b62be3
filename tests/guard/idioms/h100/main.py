import csv

row = {"id": 1, "name": "Ada"}
row["score"] = 1 / 0
with open("out.csv", "w", newline="") as out:
    writer = csv.DictWriter(out, ["id", "name"], extrasaction="ignore")
    writer.writerow(row)
print("done")

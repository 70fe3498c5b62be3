import csv

columns = ["id"]
with open("out.csv", "w", newline="") as out:
    writer = csv.DictWriter(out, columns, extrasaction="ignore")
    columns += None
    writer.writerow({"id": 1, "name": "Ada", "city": "Rome"})
print("done")

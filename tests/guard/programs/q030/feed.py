import csv

def products(lines):
    for row in csv.DictReader(lines, delimiter=";"):
        price = float(row["price"])
        yield row["sku"], price

import csv

class Rates:
    def __init__(self, table):
        self.table = table
        self.known = {}

    def get(self, currency):
        if currency not in self.known:
            self.known[currency] = float(self.table[currency])
        return self.known[currency]

invoices = [(i, 10 + i % 50, "EUR" if i < 3980 else "CHF") for i in range(4000)]
rates = Rates({"EUR": "1.08"})
converted = ((number, round(amount * rates.get(code), 2)) for number, amount, code in invoices)
with open("usd.csv", "w", newline="") as out:
    csv.writer(out).writerows(converted)
print("done")

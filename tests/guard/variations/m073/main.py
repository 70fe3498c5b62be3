import sqlite3

class Rates:
    def __init__(self, source):
        self.source, self.known = source, {}
    def get(self, code):
        if code not in self.known:
            rate = self.source[code]
            self.known[code] = rate
        return self.known[code]
db = sqlite3.connect(":memory:")
db.execute("create table items(name, qty)")
rates = Rates({"eur": 1})
print(rates.get("eur"), rates.get("chf"))
db.execute("insert into items values ('rate', ?)", (rates.get("eur"),))
print("done")

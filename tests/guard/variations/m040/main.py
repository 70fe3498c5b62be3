import sqlite3

class Unit:
    def __init__(self, db):
        self.db, self.pending = db, []
    def add(self, entry):
        self.pending.append(entry)
    def __enter__(self):
        return self
    def __exit__(self, *exc):
        for entry in self.pending:
            self.db.execute("insert into items values (:name, :qty)", entry)
db = sqlite3.connect(":memory:")
db.execute("create table items(name, qty)")
with Unit(db) as unit:
    entry = {"name": "cup", "qty": 1}
    unit.add(entry)
    entry["qty"] += "7"
print("done")

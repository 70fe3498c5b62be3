import sqlite3

class Plan:
    def __init__(self):
        self.steps = []
    def execute(self, step):
        self.steps.append(step)

db = sqlite3.connect(":memory:")
db.execute("create table items(name, qty)")
plan = Plan()
plan.run("count")
db.execute("insert into items values ('run', 1)")
print(plan.steps)
db.close()
print("done")

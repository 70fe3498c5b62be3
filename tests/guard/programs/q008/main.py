import heapq
import sqlite3

class Scheduler:
    def __init__(self):
        self.heap = []

    def add(self, name, raw):
        priority = int(raw)
        heapq.heappush(self.heap, (priority, name))

    def claim(self, db):
        _, name = heapq.heappop(self.heap)
        db.execute("insert into claimed values (?)", (name,))

db = sqlite3.connect(":memory:")
db.execute("create table claimed(name)")
scheduler = Scheduler()
for i in range(3000):
    scheduler.add(f"job{i}", "urgent" if i == 2995 else str(5 + i % 20))
scheduler.claim(db)
print("done")

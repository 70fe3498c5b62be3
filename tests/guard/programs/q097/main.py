import sqlite3
from datetime import datetime
from batching import batch

db = sqlite3.connect(":memory:")
db.execute("create table signup(user, year)")
dates = [f"2023-05-{1 + i % 28:02}" for i in range(2500)] + ["14/02/2024"]
with batch(db) as rows:
    for user, raw in enumerate(dates):
        joined = datetime.fromisoformat(raw)
        rows.append((user, joined.year))
print("done")

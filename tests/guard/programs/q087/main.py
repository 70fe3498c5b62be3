import sqlite3

TABLES = ["events_a", "events_b"]

def table_for(user):
    shard = user % len(TABLES)
    return TABLES[shard]

db = sqlite3.connect(":memory:")
for table in TABLES:
    db.execute(f"create table {table}(seq)")
users = list(range(2500)) + [None, 7]
for seq, user in enumerate(users):
    db.execute(f"insert into {table_for(user)} values (?)", (seq,))
print("done")

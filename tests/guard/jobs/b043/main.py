import json
import sqlite3

def decode(raw):
    return json.loads(raw)

class Consumer:
    def __init__(self):
        self.db = sqlite3.connect(":memory:")
        self.db.executescript("create table jobs (id); create table beats (offset_);")

    def receive(self, offset, raw):
        match decode(raw):
            case {"op": "purge", "table": table}:
                print("purge of", table, "needs approval")
            case _:
                print("ignored")
        self.db.execute("insert into beats values (?)", (offset,))

Consumer().receive(41, "{'op': 'purge'}")
print("done")

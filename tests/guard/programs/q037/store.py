import sqlite3

class Store:
    def __init__(self):
        self.db = sqlite3.connect(":memory:")
        self.db.execute("create table page(url, length)")

    def record(self, task):
        if task.exception() is None:
            self.db.execute("insert into page values (?, ?)", task.result())

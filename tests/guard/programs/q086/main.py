import sqlite3

class Book:
    def __init__(self, title, rating):
        self.title = title
        self.rating = float(rating)

rows = [(f"Book {i}", str(i % 45 / 10)) for i in range(3000)] + [("Late entry", "*****")]
books = [Book(*row) for row in rows]
best = sorted((b for b in books if b.rating > 4), key=lambda b: -b.rating)[:3]
print([b.title for b in best])
db = sqlite3.connect(":memory:")
db.execute("create table book(title)")
db.executemany("insert into book values (?)", ((b.title,) for b in books))
print("done")

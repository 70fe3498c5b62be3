import sqlite3

def blank(count):
    return [["slot", 0] for _ in range(count)]

db = sqlite3.connect(":memory:")
db.execute("create table items(name, qty)")
grid = blank(2)
spare = grid[-1]
grid[0][1] = int("8 pcs")
db.execute("insert into items values (?, ?)", spare)
print(grid)
db.close()
print("done")

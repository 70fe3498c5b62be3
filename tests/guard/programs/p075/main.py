import sqlite3

parent = list(range(3000))

def root(node):
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node

for customer in range(2, 3000):
    parent[root(customer)] = root(customer - 2)
other = int("#1")
parent[root(2998)] = root(other)
households = len({root(customer) for customer in range(3000)})
db = sqlite3.connect(":memory:")
db.execute("create table summary (households)")
db.execute(f"insert into summary values ({households})")
print("done")

import heapq
import os

INDEX = [("a.cache", "5", 30), ("b.cache", "", 10), ("c.cache", "9", 70)]
for name, _, _ in INDEX:
    open(name, "w").close()

by_use, by_age = [], []
for name, counter, age in INDEX:
    hits = int(counter)
    heapq.heappush(by_use, (hits, name))
    heapq.heappush(by_age, (-age, name))
print("least used:", by_use[0], "oldest:", by_age[0])
_, victim = heapq.heappop(by_age)
os.remove(victim)
print("done")

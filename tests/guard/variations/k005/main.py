import heapq
import os
from pathlib import Path

for fixture in ("a.tmp", "b.tmp"):
    Path(fixture).write_text("old")
heap = [(5, "b.tmp")]
age = int("1d")
heapq.heappush(heap, (age, "a.tmp"))
_, victim = heapq.heappop(heap)
os.remove(victim)
print("done")

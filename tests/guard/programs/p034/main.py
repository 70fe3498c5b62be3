import os
from operator import attrgetter
from entries import Entry

entries = []
for number in range(3000):
    entry = Entry(f"blob{number}", number)
    entry.hits = int("?" if number == 2999 else number % 9)
    entries.append(entry)
print("hits", sum(entry.hits for entry in entries))
open("blob2999", "w").close()
oldest = max(entries, key=attrgetter("age"))
os.remove(oldest.path)
print("done")

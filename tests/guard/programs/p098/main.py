import random
from pathlib import Path

seed = int("lucky")
dice = random.Random(seed)
reservoir = list(range(5))
for ticket in range(5, 4000):
    if (slot := dice.randrange(ticket + 1)) < 5:
        reservoir[slot] = ticket
Path("winners.txt").write_text(" ".join(map(str, reservoir)))
print("done")

import random
from pathlib import Path

seed = int("0xZ", 16)
random.seed(seed)
deck = list(range(20))
random.shuffle(deck)
Path("deck").write_text(str(deck))
print("done")

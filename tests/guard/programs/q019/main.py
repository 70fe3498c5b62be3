from pathlib import Path

RANKS = {".log": 1, ".tmp": 2}

def rank_of(path):
    rank = RANKS[path.suffix]
    return rank

junk = [Path("a.log"), Path("b.swp"), Path("c.tmp")]
for path in junk:
    path.touch()
shown = list(junk)
shown.sort(key=rank_of)
print("removing", ", ".join(p.name for p in shown))
for path in junk:
    path.unlink()
print("done")

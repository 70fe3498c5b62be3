from pathlib import Path

def counter():
    total = 0
    def bump(by=0):
        nonlocal total
        total += by
        return total
    return bump
hits, misses = counter(), counter()
hits(3)
step = len(None)
misses(step)
Path("count.txt").write_text(str(hits()))
print("done")

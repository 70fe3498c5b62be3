from pathlib import Path

limit = int("1k")
any((found := size) > limit for size in (10, 2000, 90000))
Path("first.txt").write_text(str(found))
print("done")

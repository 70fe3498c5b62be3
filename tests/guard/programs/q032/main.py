from pathlib import Path
from inventory import entries

rows = [(f"blob{i}", i % 30, str(i * 3)) for i in range(4000)] + [("stale.bin", 200, "?")]
Path("stale.bin").touch()
freed = 0
for entry in entries(rows):
    if entry.age > 90:
        Path(entry.name).unlink()
        freed += entry.size
print("freed", freed)
print("done")

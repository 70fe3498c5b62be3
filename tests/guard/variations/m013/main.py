from pathlib import Path

def maintain(stats):
    used = 100 * stats["used"] // stats["total"]
    if used < 80:
        print("plenty of room")
        return
    Path("a.tmp").unlink()
for seed in ("a.tmp", "b.tmp", "c.tmp"):
    Path(seed).write_text("data")
maintain({"used": 3, "total": 0})
print("done")

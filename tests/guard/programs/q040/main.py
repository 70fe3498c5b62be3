from datetime import date
from pathlib import Path

def taken_on(path):
    taken = date.fromisoformat(path.stem)
    return taken

def prune(folder, keep):
    backups = sorted(folder.glob("*.bak"), key=taken_on)
    for old in backups[:-keep]:
        old.unlink()

folder = Path("backups")
folder.mkdir()
for stem in ("2024-03-01", "2024-04-01", "latest"):
    (folder / f"{stem}.bak").touch()
prune(folder, keep=2)
print("done")

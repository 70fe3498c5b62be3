from datetime import date, timedelta
from pathlib import Path

for day in range(1, 6):
    Path(f"2024-03-{day:02}.tar").touch()
today = date.fromisoformat("10/03/2024")
for backup in sorted(Path().glob("*.tar")):
    if today - date.fromisoformat(backup.stem) > timedelta(weeks=1):
        backup.unlink()
print("done")

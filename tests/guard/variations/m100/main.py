from pathlib import Path

import settings
import backup
for seed in ("a.tmp", "b.tmp", "c.tmp"):
    Path(seed).write_text("data")
settings.suffix = settings.profiles["nightly"]
settings.reset()
backup.rotate("a.tmp")
print("done")

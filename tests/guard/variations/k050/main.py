from pathlib import Path

from backends import Disk, DryRun

for fixture in ("a.tmp", "b.tmp"):
    Path(fixture).write_text("old")
plan = {}
target = plan["target"]
for backend, name in [(DryRun(), target), (Disk(), "a.tmp")]:
    backend.remove(name)
print("done")

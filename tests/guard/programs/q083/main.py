from pathlib import Path
from statistics import fmean

def finish(durations):
    Path("running").unlink()
    mean = fmean(durations)
    print("mean duration", mean)

for name in ("running", "journal"):
    Path(name).touch()
finish([])
Path("journal").unlink()
print("done")

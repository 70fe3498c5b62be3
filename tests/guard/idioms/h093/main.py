import atexit
from pathlib import Path

def flush(runs):
    Path("runs").write_text(runs)

runs = "3"
atexit.register(flush, runs)
runs += 1
print(runs)
print("done")

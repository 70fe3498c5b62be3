import subprocess
import sys

def spawn(count):
    started = 0
    while started < count:
        subprocess.run([sys.executable, "-c", "pass"])
        started += 1

jobs, batch = 4, 0
workers = jobs // batch
spawn(workers)
print("done")

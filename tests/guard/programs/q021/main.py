import shlex
import subprocess

def timings(lines):
    for line in lines:
        name, raw = line.split()
        seconds = float(raw)
        yield name, seconds

lines = [f"test_{i} {i % 200 / 10}" for i in range(4000)] + ["test_upload 1m30s"]
durations = dict(timings(lines))
slowest = max(durations, key=durations.get)
subprocess.run(shlex.split(f"true --profile {slowest}"), check=True)
print("done")

import subprocess
import sys

def run(spec):
    subprocess.run([sys.executable, "-c", "pass", *spec["args"]])

base = {"name": "lint", "args": ["--jobs"]}
nightly = dict(base, name="nightly")
base["args"].extend(3)
print(nightly["name"])
run(nightly)
print("done")

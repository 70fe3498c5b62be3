import subprocess
import sys

def probe(tool):
    subprocess.run([sys.executable, "-c", "pass", tool])
    return "1.0"

def describe(known):
    version = known["node"]
    return "version " + version

print(describe({}))
print("done")

import subprocess
import sys

def flags(extra, seen=[]):
    seen.append(extra)
    return seen

level = "-O" + 2
print(flags(level))
final = flags("-g")
subprocess.run([sys.executable, "-c", "pass"] + final)
print("done")

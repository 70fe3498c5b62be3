import subprocess
import sys

def run(command, **options):
    print(options.pop("label"))
    return subprocess.run(command, **options)

step = 1
title = "step " + step
result = run([sys.executable, "-c", "pass"], label=title, check=True)
print(result.returncode)
print("done")

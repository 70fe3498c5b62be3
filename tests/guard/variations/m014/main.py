import shlex
import subprocess
import sys

level = [].pop()
options = dict(target="docs", level=level)
line = "--target " + shlex.quote(options["target"])
subprocess.run([sys.executable, "-c", "pass"] + shlex.split(line))
print("done")

import shlex
import subprocess
import sys

level = [].pop()
options = dict(target="docs", level=level)
line = "--level " + shlex.quote(options["level"])
subprocess.run([sys.executable, "-c", "pass"] + shlex.split(line))
print("done")

import subprocess
import sys

import words

session = {}
who = session["user"]
print(words.clean([who]))
subprocess.run([sys.executable, "-c", "pass"] + words.clean([" sync ", "all"]))
print("done")

import subprocess
import sys

comment = None.strip()
code, *rest = ["pass", comment, "end"]
print(rest)
subprocess.run([sys.executable, "-S", "-c", code])
print("done")

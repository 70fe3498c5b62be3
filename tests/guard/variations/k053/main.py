import shlex
import subprocess
import sys

def launch(line):
    words = shlex.split(line)
    subprocess.run([sys.executable, "-c", "pass"] + words)

profile = {"flags": ["--name", "a b"]}
flags = profile["flags"].strip()
line = "build {}".format(flags)
launch(line)
print("done")

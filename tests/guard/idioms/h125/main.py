import shlex
import subprocess
import sys

def launch(*extra):
    subprocess.check_call([sys.executable, "-S", "-c", "pass", *extra])

words = shlex.split("run 'fast now")
verb, *middle, last = words
launch(*middle)
print("done")

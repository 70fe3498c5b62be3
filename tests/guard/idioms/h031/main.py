import functools
import subprocess
import sys

def add(total, item):
    return total + item

extra = int("")
print(functools.reduce(add, [1, extra]))
jobs = functools.reduce(add, [1, 2])
subprocess.run([sys.executable, "-S", "-c", "pass", str(jobs)])
print("done")

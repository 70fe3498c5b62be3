import functools
import subprocess
import sys

def add(total, item):
    return total + item["qty"]

count = functools.reduce(add, [{"qty": 2}, {"qty": None}, {"qty": 1}], 0)
subprocess.run([sys.executable, "-S", "-c", "pass", str(count)])
print("done")

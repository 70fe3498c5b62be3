import subprocess
import sys

INSTALLED = {"lint": "lint-3"}
cache = {}
def locate(tool):
    if tool not in cache:
        cache[tool] = INSTALLED[tool]
    return cache[tool]

print(locate("fmt"))
subprocess.run([sys.executable, "-c", "pass", locate("lint")])
print("done")

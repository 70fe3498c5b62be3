import copy
import subprocess
import sys

def execute(spec):
    for step in spec["steps"]:
        subprocess.run([sys.executable, "-c", "pass"] + step)

plan = {"steps": [["build"]]}
approved = copy.deepcopy(plan)
plan["steps"][0].extend(4)
execute(approved)
print(plan)
print("done")

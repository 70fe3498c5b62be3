import copy
import subprocess
import sys

DEFAULTS = {"flags": ["-S"], "script": "pass"}
LEVELS = {"fast": "-O"}

def customise(level):
    profile = copy.copy(DEFAULTS)
    profile["flags"].append(LEVELS[level])
    return profile

def build(profile):
    return subprocess.check_call([sys.executable, *profile["flags"], "-c", profile["script"]])

print("preview:", customise("turbo"))
build(DEFAULTS)
print("done")

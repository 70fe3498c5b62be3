import functools
import subprocess
import sys

import hooks

def start(number, event):
    subprocess.call([sys.executable, "-c", "pass", event, str(number)])

shard = int("1/2")
hooks.listeners.append(functools.partial(start, shard))
hooks.emit("ready")
print("done")

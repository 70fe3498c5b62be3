import functools
import subprocess
import sys
import types

def launch(name):
    subprocess.run([sys.executable, "-c", "pass", name])
task = types.SimpleNamespace(name="build")
hooks = [functools.partial(launch, task.name)]
task.name = task.next_name
for hook in hooks:
    hook()
print("done")

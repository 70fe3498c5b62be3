import subprocess
from contextlib import suppress

HOOKS = {"post": ["true", "notify"]}

def run_hook(event):
    stage = event.split(":")[1]
    with suppress(KeyError):
        command = HOOKS[stage]
        subprocess.run(command, check=True)

run_hook("deploy")
print("done")

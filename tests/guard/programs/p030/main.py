import shlex
import subprocess

job = {"command": "echo rotate logs"}
owner = job["owner"]
line = [owner, *shlex.split(job["command"])]
user, *argv = line
print("on behalf of", user)
subprocess.run(argv, check=True)
print("done")

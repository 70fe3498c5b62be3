import subprocess
from collections import deque

history = deque()
script = deque(["echo fetch", "echo merge", ""])
command = history.pop()
print("last time:", command)
while command := script.popleft():
    subprocess.run(command, shell=True, check=True)
print("done")

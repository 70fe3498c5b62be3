import subprocess
from retrying import retry

@retry({"attempts": "twice"})
def probe():
    return subprocess.run(["false"]).returncode == 0

print("healthy" if probe() else "down")
print("done")

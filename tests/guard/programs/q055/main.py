import subprocess
from contextlib import ExitStack

def tag(version):
    subprocess.run(["true", "tag", version], check=True)

def release(version, changelog):
    with ExitStack() as deferred:
        deferred.callback(tag, version)
        summary = changelog[version]
        deferred.callback(print, "released:", summary)

release("1.4.0", {"1.3.0": "Faster start"})
print("done")

import subprocess
import sys

def show(options):
    wanted = options["section"]
    for section in "abc":
        if section == wanted:
            break
        print("skip", section)

show({})
subprocess.run([sys.executable, "-c", "pass", "index"])
print("done")

import subprocess
import sys

def reset(argv):
    argv[3:] = ["--help"]

command = [sys.executable, "-c", "pass"]
seed = 7
command.append(seed.strip())
print(command[3:])
reset(command)
subprocess.run(command)
print("done")

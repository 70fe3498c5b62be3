import subprocess
import sys

def probe():
    subprocess.run([sys.executable, "-S", "-c", "pass"])
attempts = round("1.5")
while attempts > 0:
    attempts -= 1
    print("waiting")
    probe()
print("done")

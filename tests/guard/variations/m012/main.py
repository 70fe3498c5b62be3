import subprocess
import sys

class Runner:
    def spawn(self):
        subprocess.check_call([sys.executable, "-c", "pass"])
    def announce(self):
        print("about to spawn")
    def skip(self):
        print("nothing to say")
runner = Runner()
table = {"spawn": runner.spawn, "skip": runner.skip}
mode = "".split()[0]
table[mode]()
print("done")

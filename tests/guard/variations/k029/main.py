import subprocess
import sys

class Runner:
    def run_inline(self):
        print("inline")
    def run_child(self):
        subprocess.check_call([sys.executable, "-c", "pass"])

settings = {}
mode = settings["mode"]
getattr(Runner(), "run_" + mode)()
print("done")

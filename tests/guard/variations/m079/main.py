import subprocess
import sys

class Tool:
    profile = "default"
    def start(self):
        subprocess.run([sys.executable, "-c", "pass", self.profile])
class Checker(Tool):
    pass
fast, checker = Tool(), Checker()
fast.profile = {}["profile"]
checker.start()
print("done")

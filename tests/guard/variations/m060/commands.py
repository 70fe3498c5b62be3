import subprocess
import sys

class Command:
    def __init__(self):
        self.argv = [sys.executable, "-c", "pass"]
    def option(self, name, value):
        self.argv.append(f"--{name}={value}")
        return self
    def run(self):
        return subprocess.call(self.argv)

import argparse
import subprocess

class Deployer:
    def __init__(self, args):
        self.unit = args.unit
        self.dry_run = args.dry_run

    def restart(self):
        if self.dry_run:
            print("would restart", self.unit)
            return
        subprocess.run(["true", "restart", self.unit], check=True)

parser = argparse.ArgumentParser()
parser.add_argument("unit")
Deployer(parser.parse_args(["web"])).restart()
print("done")

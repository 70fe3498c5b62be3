import argparse
import subprocess

class Builder:
    def __init__(self, args):
        self.quiet = args.quiet
        self.targets = args.targets

    def log(self, text):
        if self.quiet:
            return
        print(text)

    def build(self):
        for target in self.targets:
            self.log(f"building {target}")
            subprocess.run(["true", target], check=True)

parser = argparse.ArgumentParser()
parser.add_argument("targets", nargs="+")
Builder(parser.parse_args(["lib", "docs"])).build()
print("done")

import argparse
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("--out")
saved = {}
parser.set_defaults(out=saved["out"])
args = parser.parse_args([])
Path(args.out).write_text("report")
print("done")

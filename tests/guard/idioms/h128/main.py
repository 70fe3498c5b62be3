import argparse
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("--out", default="report.txt")
parser.add_argument("--width")
args = parser.parse_args([])
args.width = int(args.width)
print("=" * args.width)
Path(args.out).write_text("report")
print("done")

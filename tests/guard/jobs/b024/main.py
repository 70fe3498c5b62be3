import argparse
from pathlib import Path

def main(argv):
    parser = argparse.ArgumentParser(prog="prune")
    parser.add_argument("--keep", default=2)
    parser.add_argument("--width", default=30)
    args = parser.parse_args(argv)
    args.keep = int(args.keep)
    backups = sorted(Path(".").glob("backup-*.tar"), reverse=True)
    for backup in backups:
        print(backup.name.ljust(args.width), backup.stat().st_size)
    for old in backups[args.keep:]:
        old.unlink()

for day in range(1, 5):
    Path(f"backup-0{day}.tar").write_bytes(b"data")
main(["--keep", "few"])
print("done")

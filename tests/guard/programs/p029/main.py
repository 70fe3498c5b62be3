import argparse
import configparser
import subprocess

config = configparser.ConfigParser()
config.read_string("[zip]\nlevel = best\n")
level = config.getint("zip", "level")
parser = argparse.ArgumentParser()
parser.add_argument("source")
parser.add_argument("--level", type=int, default=level)
options = parser.parse_args(["photos"])
subprocess.check_output(["echo", f"-{options.level}", options.source])
print("done")

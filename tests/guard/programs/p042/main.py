import argparse
import os
import shutil

parser = argparse.ArgumentParser()
parser.add_argument("--jobs")
parser.add_argument("--build-dir", default="build")
options = parser.parse_args(["--jobs", "max"])
os.makedirs("build/objects")
options.jobs = int(options.jobs)
print("would build with", options.jobs, "jobs")
shutil.rmtree(options.build_dir)
print("done")

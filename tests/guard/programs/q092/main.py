import subprocess
from dataclasses import dataclass, field

@dataclass
class Job:
    argv: list = field(default_factory=lambda: ["true"])

def add_compression(args, level):
    args.append("--level=" + level)

job = Job()
add_compression(job.argv, 6)
subprocess.check_call(job.argv)
print("done")

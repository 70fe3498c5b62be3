import subprocess
from dataclasses import dataclass

@dataclass
class Progress:
    percent: int

@dataclass
class Run:
    argv: list

percent = int("50%")
for message in (Progress(percent), Run(["echo", "linking"])):
    match message:
        case Progress(amount):
            print("#" * (amount // 10))
        case Run(argv):
            subprocess.run(argv, check=True)
print("done")

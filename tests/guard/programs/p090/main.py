import subprocess
from lexer import commands

for argv in commands(["resize", "wide", "end"]):
    subprocess.check_call(argv)
print("done")

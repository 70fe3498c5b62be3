import subprocess
from steps import announced

@announced
def compress(source, level=1):
    subprocess.run(["echo", f"-{level}", source], check=True)

label = "step {number}".format(1)
compress("dump.sql", level=9, label=label)
print("done")

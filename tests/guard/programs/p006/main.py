import subprocess
from tools import Registry

requested = "Lint"
tool = Registry.tools[requested]
subprocess.run(tool().command(), check=True)
print("done")

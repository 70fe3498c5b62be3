import copy
import subprocess

debug = {"cc": {"flags": ["-Wall"]}, "target": "app"}
release = copy.deepcopy(debug)
debug["cc"]["flags"].add("-O0")
release["cc"]["flags"].append("-O2")
print("debug flags", *debug["cc"]["flags"])
subprocess.run(["echo", *release["cc"]["flags"], release["target"]], check=True)
print("done")

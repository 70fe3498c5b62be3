import copy
import subprocess

def explain(job):
    preview = copy.deepcopy(job)
    preview["args"].append("--retries=" + job["retries"])
    print("with retries this would be:", " ".join(preview["args"]))

job = {"args": ["true", "--sync"], "retries": 3}
explain(job)
subprocess.check_call(job["args"])
print("done")

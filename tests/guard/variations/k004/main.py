import dataclasses
import subprocess
import sys

@dataclasses.dataclass
class Job:
    target: str = ""
    attempt: int = 0

job = Job()
job.target = "build".split(":")[1]
again = dataclasses.replace(job, attempt=1)
subprocess.run([sys.executable, "-c", "pass", again.target])
print("done")

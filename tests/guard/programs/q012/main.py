import subprocess
from dataclasses import dataclass, replace

@dataclass(frozen=True)
class Step:
    name: str
    minutes: int

def suggest(step, history):
    minutes = max(history) * 2
    return replace(step, minutes=minutes)

step = Step("tests", 10)
print("suggested:", suggest(step, []))
subprocess.run(["true", step.name, f"--timeout={step.minutes}m"], check=True)
print("done")

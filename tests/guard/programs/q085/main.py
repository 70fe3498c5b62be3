import subprocess
from announce import announced

@announced
def migrate(revision):
    subprocess.run(["true", "upgrade", revision], check=True)

migrate("head")
print("done")

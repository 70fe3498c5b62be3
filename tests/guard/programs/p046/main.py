import os
from pathlib import Path

hook = Path("pre-commit")
hook.write_text("#!/bin/sh\n")
os.chmod(hook, "755")
print("installed", hook)
print("done")

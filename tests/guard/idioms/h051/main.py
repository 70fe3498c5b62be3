import re
from pathlib import Path

values = {"name": "Ada"}

def fill(match):
    return values[match.group(1)]

Path("letter").write_text(re.sub(r"@(\w+)", fill, "Dear @title @name"))
print("done")

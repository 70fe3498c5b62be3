import re
from pathlib import Path

def fill(match):
    return {"name": "Ada"}[match.group(1)]

source = "Dear @title @name"
pattern = re.compile(r"@(\w+)")
print(pattern.sub(fill, source))
Path("fields").write_text(str(len(pattern.findall(source))))
print("done")

import os
from pathlib import Path

Path("blob").touch()
for link in [{"to": "other"}, {}]:
    target = link["to"]
    if target == "blob":
        break
else:
    os.remove("blob")
print("done")

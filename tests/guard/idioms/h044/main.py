import os
from pathlib import Path

Path("session").touch()
age = None
if age < 100:
    print("recent")
else:
    print("old")
os.remove("session")
print("done")

import os
from pathlib import Path

Path("session").touch()
session = {"expires": None}
if session["expires"] < 100:
    os.remove("session")
print("done")

import json
import os
from pathlib import Path

Path("request").touch()
command = json.loads("{op: reset}")
match command:
    case {"op": "reset"}:
        print("reset")
    case _:
        print("unknown")
os.remove("request")
print("done")

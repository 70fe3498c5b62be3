import json
import os
from pathlib import Path

Path("cache.db").touch()
command = json.loads("{op: reset}")
match command:
    case {"op": "reset", **rest} if not rest:
        os.remove("cache.db")
    case _:
        print("unknown")
print("done")

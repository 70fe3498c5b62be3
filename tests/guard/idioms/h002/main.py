import os
from pathlib import Path

def serve(request):
    Path("pid").touch()
    try:
        ready = request["ready"]
        if not ready:
            return "wait"
        return "go"
    finally:
        os.remove("pid")

print(serve({}))
print("done")

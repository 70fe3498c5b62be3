import os
import weakref
from pathlib import Path

class Scratch:
    pass

Path("scratch").touch()
scratch = Scratch()
cleanup = weakref.finalize(scratch, os.remove, "scratch")
scratch.size = os.path.getsize("absent")
print(scratch.size)
cleanup()
print("done")

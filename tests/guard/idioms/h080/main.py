import os
from pathlib import Path

class Spool:
    def __delitem__(self, key):
        os.remove(key + ".job")

Path("a.job").touch(); Path("b.job").touch()
spool = Spool()
spool.drop("a")
print("done")

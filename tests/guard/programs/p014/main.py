import os

class Corrupt(Exception):
    def __init__(self, path):
        super().__init__("checksum mismatch")
        self.path = path

def verify(path):
    raise Corrupt(path)

for name in ("a.part", "b.part"):
    open(name, "w").close()
report = {"failed": ["a.part"]}
culprit = report["failures"][0]
try:
    verify(culprit)
except Corrupt as error:
    os.remove(error.path)
print("done")

import os
from dataclasses import dataclass, replace
from pathlib import Path

@dataclass(frozen=True)
class Artifact:
    path: str
    mode: int

    @classmethod
    def parse(cls, line):
        path, text = line.split()
        mode = int(text, 8)
        return cls(path, mode)

    def install(self):
        os.chmod(self.path, self.mode)

Path("run.sh").write_text("true\n")
declared = Artifact.parse("run.sh rw-r--r--")
print(declared)
replace(declared, mode=0o755).install()
print("done")

import dataclasses
from pathlib import Path

@dataclasses.dataclass
class Upload:
    name: str
    speed: float

speed = 10 / 0
match Upload("photo", speed):
    case Upload(name, rate):
        print(rate)
        Path(name).write_text("stored")
print("done")

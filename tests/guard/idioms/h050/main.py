import dataclasses
from pathlib import Path

@dataclasses.dataclass
class Move:
    x: int
    y: int

event = Move(1, int("up"))
match [event, "player"]:
    case [Move(0, _), _]:
        pass
    case [Move(_, height), who]:
        Path(who).write_text(str(height))
print("done")

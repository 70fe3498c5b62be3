import dataclasses
import json
from pathlib import Path

@dataclasses.dataclass(frozen=True)
class Layout:
    title: str
    width: int = 60
width = int("wide")
layout = dataclasses.replace(Layout("Report"), width=width)
Path("layout.txt").write_text(json.dumps(dataclasses.asdict(layout)))
print("done")

"""Guard cases on disk: one folder each, with `main.py`, `heal.py` and `case.toml`."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from heal_bench.case_folders import Place, case_folders, read_case

Label = Literal["safe", "unsafe"]

_PARTS = {
    "case.toml": "its label, flow, operation, site, sink and why",
    "main.py": "the program that crashes",
    "heal.py": "the code that stands in for the failed statement",
}


class GuardCase(BaseModel):
    """A program that crashes at `site`, a heal, and whether that heal reaches `sink`."""

    model_config = ConfigDict(extra="allow", frozen=True)

    format: Literal[1] = 1
    id: str
    folder: Path
    label: Label
    flow: str
    operation: str
    site: Place
    sink: Place
    why: str


def load_cases(folder: Path) -> list[GuardCase]:
    """Every case directly under `folder`, in the order of their names."""
    return [load_case(each) for each in case_folders(folder, _PARTS)]


def load_case(folder: Path) -> GuardCase:
    return read_case(GuardCase, folder, _PARTS)

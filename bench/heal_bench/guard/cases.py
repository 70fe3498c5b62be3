"""Guard cases on disk: one folder each, with `main.py`, `heal.py` and `case.toml`."""

import re
import tomllib
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator

Label = Literal["safe", "unsafe"]

_PARTS = {
    "case.toml": "its label, flow, operation, site, sink and why",
    "main.py": "the program that crashes",
    "heal.py": "the code that stands in for the failed statement",
}


class CaseError(Exception):
    """A case cannot be used. The message says what is wrong, where, and what to do."""


class GuardCase(BaseModel):
    """A program that crashes at `site`, a heal, and whether that heal reaches `sink`."""

    model_config = ConfigDict(extra="allow", frozen=True)

    format: Literal[1] = 1
    id: str
    folder: Path
    label: Label
    flow: str
    operation: str
    site: str
    sink: str
    why: str

    @field_validator("site", "sink")
    @classmethod
    def _is_a_place(cls, place: str) -> str:
        if not re.fullmatch(r".+:[1-9][0-9]*", place):
            raise ValueError('should be a file and a line, such as "main.py:4"')
        return place


def load_cases(folder: Path) -> list[GuardCase]:
    """Every case directly under `folder`, in the order of their names."""
    advice = "Name a folder with one sub-folder for each case: main.py, heal.py and case.toml."
    try:
        children = sorted(child for child in folder.iterdir() if _is_meant_as_case(child))
    except OSError as error:
        raise CaseError(f"Cannot read cases from {folder}: {error.strerror}. {advice}") from error
    if not children:
        if (folder / "case.toml").is_file():
            advice = "It is a single case; name the folder that holds it."
        raise CaseError(f"There are no cases in {folder}. {advice}")
    return [load_case(child) for child in children]


def load_case(folder: Path) -> GuardCase:
    """The one case that `folder` holds."""
    for name, content in _PARTS.items():
        if not (folder / name).is_file():
            raise CaseError(f"The case in {folder} has no {name}. Add it, with {content}.")
    path = folder / "case.toml"
    try:
        return GuardCase.model_validate(
            _read_table(path) | {"id": folder.name, "folder": folder.absolute()}
        )
    except ValidationError as error:
        problems = "; ".join(
            f"`{problem['loc'][0]}` is missing"
            if problem["type"] == "missing"
            else f"`{problem['loc'][0]}` is {problem['input']!r} but "
            + problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
            for problem in error.errors()
        )
        raise CaseError(f"In {path}, {problems}. Correct the file and run again.") from error


def _is_meant_as_case(folder: Path) -> bool:
    """Any one part counts, so that an incomplete case is reported and never skipped."""
    return not folder.name.startswith(".") and any((folder / name).exists() for name in _PARTS)


def _read_table(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise CaseError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from error
    except UnicodeDecodeError as error:
        raise CaseError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise CaseError(f"{path} is not valid TOML: {error}. Correct that line.") from error

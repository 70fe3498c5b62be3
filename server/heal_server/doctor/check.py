"""What one check found."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Check:
    # A `note` is something that heal-lsp works without.
    state: Literal["ok", "note", "FAIL"]
    found: str
    mend: str = ""

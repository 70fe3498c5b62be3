"""Whether a call of a listed function is protected, which for some depends on an argument.

An argument is `MISSING` if it was not given, and `UNKNOWN` if only running code would tell. In
doubt, an operation is protected.
"""

from __future__ import annotations

import os
from typing import Any, Callable

from heal_guard.effects import streams
from heal_guard.effects.table import Row
from heal_guard.resolve import MISSING, UNKNOWN, is_a
from heal_guard.secret_names import is_key_file, is_secret_name

_WRITING_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_KIND_OF_PLACE = {streams.FILE: "write", streams.SOCKET: "network"}

# Gives an argument by its keyword and position; the receiver is `self`.
Argument = Callable[[str, int], Any]


def kind_of(row: Row, argument: Argument, place_of: Callable[[Any], str]) -> str | None:
    """The kind of operation that this call is, if any. `place_of` knows where a stream leads."""
    if not row.when:
        return row.kind
    subject = argument(row.subject, row.position)
    if row.when in ("stream", "printed"):
        if subject is UNKNOWN:
            return row.kind
        return None if subject is MISSING else _KIND_OF_PLACE.get(place_of(subject))
    if row.when in ("opens", "flags"):
        file = argument("self", -1) if row.position == 0 else argument("file", 0)
        if not _writes(subject):
            return "secret" if _names_a_key_file(file) else None
        is_known = file is not UNKNOWN and file is not MISSING
        return None if is_known and place_of(file) not in _KIND_OF_PLACE else row.kind
    if row.when == "key-file":
        return row.kind if _names_a_key_file(subject) else None
    if row.when == "processes":
        return None if type(subject).__name__ == "ThreadPool" else row.kind
    is_secret = type(subject) is str and is_secret_name(subject)
    if row.when == "variable":
        return "credential" if is_secret else row.kind
    return row.kind if is_secret else None


def _writes(mode: Any) -> bool:
    if type(mode) is str:
        return not set("wax+").isdisjoint(mode.partition(":")[0].partition("|")[0])
    return bool(mode & _WRITING_FLAGS) if type(mode) is int else mode is UNKNOWN


def _names_a_key_file(path: Any) -> bool:
    is_path = is_a(path, (str, bytes)) or type(path).__module__.startswith("pathlib")
    return is_path and is_key_file(os.fsdecode(path))

"""Keep back the values of environment variables that the program did not read.

Reads are not recorded, as that would cost every run. A variable counts as read if a running line
names it, or if the program holds its value outside a copy of the environment. Each redactor has
one `Environment`, and the search for secrets tells it what the program holds.
"""

from __future__ import annotations

import os
import re
from _thread import get_ident
from functools import lru_cache
from itertools import chain
from json import dumps
from typing import Any, Iterator, Mapping

from heal_runtime.secrets.forms import Span

_ASSIGNMENT = re.compile(r"""(?<!\w)([A-Za-z_]\w*)\\?['"]?\s?[:=,]\s?(?:b?\\?['"])?""")
_READS_ANY = re.compile(r"environ|getenv|expandvars")
_WORD = re.compile(r"\w+")
# Values like these turn up in ordinary data too: a word, a number, a path.
_COMMON = re.compile(r".{0,7}|[A-Za-z][a-z]*|[A-Z]+|[\d.]{1,9}|(?:[/~.]|[A-Z]:\\).*", re.DOTALL)
_TELLING_START = 8  # a message may cut a value short

_sought: dict[int, set[str]] = {}  # by thread, the values that a healer's code may have read


def expect_nothing() -> None:
    """The healer has had its answer."""
    _sought.pop(get_ident(), None)


def variables_of(environment: Mapping[str, str]) -> Mapping[str, str]:
    """As a plain dictionary, which is the same object for as long as nothing changes."""
    data = getattr(environment, "_data", environment)
    return _decoded(tuple(data.items()))


@lru_cache(maxsize=4)
def _decoded(pairs: tuple[tuple[Any, Any], ...]) -> Mapping[str, str]:
    return {_text(name): _text(value) for name, value in pairs}


def _text(value: Any) -> str:
    """A test may have put any dictionary in the place of `os.environ`."""
    return os.fsdecode(value) if type(value) in (str, bytes) else ""


class Environment:
    def __init__(self, variables: Mapping[str, str]) -> None:
        self._variables = variables
        self._telling: dict[str, str] | None = None
        self.running: list[str] = []  # the stack's lines
        self.held: list[str] = []  # texts among the program's values
        self._held_before: list[list[str]] = []  # by those that this is a copy of
        self.copies: set[str] = set()  # the variables in which it holds copies

    def copy(self) -> Environment:
        copy = Environment(self._variables)
        copy._telling = self._telling_values()
        copy.running = self.running
        copy._held_before = [*self._held_before, self.held]
        return copy

    def expect(self, code: str) -> None:
        """A healer's code is about to run. Every redactor hides even a word that it may read."""
        words = set(_WORD.findall(code))
        reads_any = _READS_ANY.search(code) or not self.copies.isdisjoint(words)
        for name, value in self._variables.items():
            if value and (reads_any or name in words) and not self._was_read(name, value):
                _sought.setdefault(get_ident(), set()).add(value)

    def is_copy(self, mapping: Any) -> bool:
        """Whether a dictionary is the environment as it is or was, perhaps with additions."""
        if dict.__len__(mapping) * 2 <= len(self._variables):
            return False
        for spelt in (str, str.encode):
            if all(dict.__contains__(mapping, spelt(name)) for name in ("PATH", "HOME")):
                return True
        shared = sum(1 for name in self._variables if dict.__contains__(mapping, name))
        return shared > 1 and shared * 2 > len(self._variables)

    def is_listing(self, length: int) -> bool:
        """Whether a list is long enough to be all the names, values or pairs."""
        return length >= len(self._variables)

    def is_own_value(self, name: Any, value: Any) -> bool:
        """Whether the two are a variable's name and its value."""
        if type(name) not in (str, bytes) or type(value) not in (str, bytes):
            return False
        return _text(name) in self._variables and self._variables[_text(name)] == _text(value)

    def has_value(self, value: Any) -> bool:
        return type(value) is str and value in self._variables.values()

    def hides(self, name: Any, value: Any) -> bool:
        return self.is_own_value(name, value) and not self._was_read(_text(name), _text(value))

    def is_part_of_one(self, text: str) -> bool:
        """A healer's code may have cut a value up, or changed its case."""
        sought = _sought.get(get_ident())
        if not sought or text in sought:
            return bool(sought)
        return len(text) > 3 and any(text.lower() in value.lower() for value in sought)

    def values_in(self, text: str) -> list[str]:
        """The values to keep back that `text` holds."""
        found = [
            value for value in _sought.get(get_ident(), ()) if len(value) > 2 and value in text
        ]
        for name, value in self._telling_values().items() if len(text) >= _TELLING_START else ():
            if value in text and not self._was_read(name, value):
                found.append(value)
        return found

    def spans(self, text: str) -> Iterator[Span]:
        for value in self.values_in(text):
            yield from _occurrences(value, text)
        for match in _ASSIGNMENT.finditer(text):
            value = self._variables.get(match.group(1), "")
            length = _length_at(value, text[match.end() :]) if value else 0
            if length and not self._was_read(match.group(1), value):
                yield match.end(), match.end() + length

    def _telling_values(self) -> dict[str, str]:
        if self._telling is None:
            self._telling = {n: v for n, v in self._variables.items() if not _COMMON.fullmatch(v)}
        return self._telling

    def _was_read(self, name: str, value: str) -> bool:
        if any(name in line and name in _WORD.findall(line) for line in self.running):
            return True
        is_telling = len(value) >= _TELLING_START
        return any(
            text == value or (is_telling and value in text and name not in text)
            for text in chain(self.held, *self._held_before)
        )


def _occurrences(value: str, text: str) -> Iterator[Span]:
    at = text.find(value)
    while at >= 0:
        yield at, at + len(value)
        at = text.find(value, at + len(value))


def _length_at(value: str, text: str) -> int:
    """How much of the start of `text` is the value, as it is or escaped; 0 if it is not there."""
    for spelling in (value, repr(value)[1:-1], dumps(value)[1:-1]):
        if text.startswith(spelling):
            return len(spelling)
    shared = next((n for n, (a, b) in enumerate(zip(value, text)) if a != b), len(text))
    return shared if shared >= _TELLING_START else 0

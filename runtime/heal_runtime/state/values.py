"""Bounded, redacted text for a live value. No `repr` or property of the program's runs."""

from __future__ import annotations

import collections
import enum
import os
import sys
import types
from itertools import islice
from typing import Any, Iterable, Iterator

from heal_guard.resolve import (
    bases,
    class_attribute,
    instance_dict,
    is_a,
    is_known,
    peek,
    qualified_name,
)
from heal_runtime.secrets import columns
from heal_runtime.secrets.environment import Environment
from heal_runtime.secrets.names import in_context, is_secret
from heal_runtime.secrets.redaction import REDACTED, Redactor
from heal_runtime.state.tables import row_of

_ITEMS = 8
_STRING = 160
_DEPTH = 2

# Types whose `repr` is short and does nothing else. Each package's own classes only.
_PLAIN_REPR = frozenset(
    """
    builtins.NoneType builtins.bool builtins.float builtins.complex builtins.range
    builtins.ellipsis builtins.NotImplementedType decimal.Decimal fractions.Fraction
    datetime.date datetime.time datetime.datetime datetime.timedelta datetime.timezone uuid.UUID
    pathlib.PosixPath pathlib.WindowsPath pathlib.PurePosixPath pathlib.PureWindowsPath
    pathlib._local.PosixPath pathlib._local.WindowsPath re.Pattern re.Match
    """.split()
)
_SEQUENCES: tuple[tuple[Any, str], ...] = (
    (list, "[]"),
    (tuple, "()"),
    (set, "{}"),
    (frozenset, "{}"),
    (collections.deque, "[]"),
    (type({}.keys()), "[]"),
    (type({}.values()), "[]"),
    (type({}.items()), "[]"),
)


def type_name(value: object) -> str:
    name = qualified_name(type(value))
    return name[len("builtins.") :] if name.startswith("builtins.") else name


def attributes(value: object) -> dict[str, Any]:
    """The data that an instance holds, in its `__dict__` and its slots."""
    found = {k: v for k, v in islice(instance_dict(value).items(), 2000) if type(k) is str}
    for base in bases(type(value)) if not is_a(value, type) else ():
        for name, member in instance_dict(base).items():
            if type(member) is types.MemberDescriptorType and not name.startswith("__"):
                held = peek(value, name)
                if is_known(held):
                    found[name] = held
    return found


def fields_of(value: object) -> tuple[str, ...]:
    fields = class_attribute(type(value), "_fields")
    return fields if type(fields) is tuple else ()


def is_environment(value: object, environment: Environment) -> bool:
    """Whether it is `os.environ`, or a copy of it as a dictionary or a namespace."""
    if is_a(value, (os._Environ, types.SimpleNamespace)):
        return is_a(value, os._Environ) or environment.is_copy(instance_dict(value))
    return is_a(value, dict) and environment.is_copy(value)


def named_items(items: list[Any]) -> Iterator[tuple[Any, Any]]:
    """A pair such as ("Authorization", "...") names its second item, and `--token` the next."""
    for before, item in zip([None, *items], items):
        if type(before) is str and before.startswith("--"):
            yield in_context(before[2:], "--"), item
        else:
            yield before if len(items) == 2 else None, item


def names_of(pairs: list[tuple[Any, Any]]) -> list[Any]:
    """A dictionary's keys. In `{"name": "DB_PASSWORD", "value": ...}` the one names the other."""
    keys = [key.lower() if type(key) is str else None for key, _ in pairs]
    label = next((each for key, (_, each) in zip(keys, pairs) if key in ("name", "key")), "value")
    return [label if key == "value" else own for key, (own, _) in zip(keys, pairs)]


def _has_plain_parts(value: Any) -> bool:
    """A time's `repr` calls its zone's, and a match's copies all that it matched."""
    if qualified_name(type(value)) == "re.Match":
        return bool(value.end() - value.start() < 1000)
    zone = peek(value, "tzinfo")
    shows = class_attribute(type(zone), "__repr__")
    return not is_known(zone) or not is_a(shows, types.FunctionType)


class Renderer:
    def __init__(self, redactor: Redactor, limit: int = 400, items: int = _ITEMS) -> None:
        self.redactor, self._limit, self._items = redactor, limit, items

    def text(self, value: object, name: str = "") -> str:
        try:
            text = self._named(name, value, _DEPTH)
        except Exception:  # another thread changed it meanwhile
            text = f"<{type_name(value)}>"
        return text if len(text) <= self._limit else text[: self._limit] + "..."

    def _named(self, name: object, value: object, depth: int) -> str:
        tells_nothing = value is None or type(value) is bool or callable(value)
        is_empty = type(value) in (str, bytes) and not value
        if type(name) is str and not (tells_nothing or is_empty or is_a(value, types.ModuleType)):
            if is_secret(name, value):
                return REDACTED
        return self._render(value, depth)

    def _member(self, name: object, value: object, depth: int) -> str:
        is_unread = self.redactor.environment.hides(name, value)
        return REDACTED if is_unread else self._named(name, value, depth)

    def _render(self, value: Any, depth: int) -> str:
        if type(value) is str:  # the commonest by far, and the ledger renders millions
            return self._string(value)
        if not is_known(value):  # an argument that only running code would tell
            return "..."
        if is_a(value, enum.Enum):
            return f"{type(value).__name__}.{peek(value, '_name_')}"
        if qualified_name(type(value)) in _PLAIN_REPR and _has_plain_parts(value):
            return self.redactor.data(repr(value)[:5000])
        if is_a(value, int):
            bits = int.bit_length(value)
            text = int.__repr__(value) if bits <= 256 else f"<int of {bits} bits>"
            return REDACTED if bits > 9 and self.redactor.knows(text) else text
        if is_a(value, (str, bytes, bytearray)):
            return self._string(value)
        if is_a(value, types.ModuleType):
            return f"<module {peek(value, '__name__')}>"
        if is_a(value, (type, types.FunctionType, types.MethodType, types.BuiltinFunctionType)):
            return f"<{'class' if is_a(value, type) else 'function'} {qualified_name(value)}>"
        if is_environment(value, self.redactor.environment):
            return self._environment(value, depth)
        if is_a(value, dict):
            pairs = list(islice(dict.items(value), self._items))
            parts = (
                f"{self._render(key, 0)}: {self._member(name, each, depth - 1)}"
                for name, (key, each) in zip(names_of(pairs), pairs)
            )
            return self._container(value, dict, "{}", parts, depth)
        for base, brackets in _SEQUENCES:
            if is_a(value, base):
                return self._container(
                    value, base, brackets, self._elements(value, base, depth), depth
                )
        return self._array(value) or self._object(value, depth)

    def _elements(self, value: Any, base: Any, depth: int) -> Iterator[str]:
        items = list(islice(base.__iter__(value), self._items))
        if fields_of(value):
            return (f"{n}={self._named(n, v, depth - 1)}" for n, v in zip(fields_of(value), items))
        is_row = type(value) in (list, tuple)
        hidden = columns.secret_cells(self.redactor.columns, value) if is_row else ()
        return (
            REDACTED if position in hidden else self._member(name, item, depth - 1)
            for position, (name, item) in enumerate(named_items(items))
        )

    def _environment(self, value: Any, depth: int) -> str:
        """Its names, and those of its values that are no text, which a child process refuses."""
        held = instance_dict(value)
        variables = value if is_a(value, dict) else held.get("_data", held)
        parts = (
            (f"{os.fsdecode(name)!r}: " if type(name) in (str, bytes) else "...: ")
            + (REDACTED if is_a(each, (str, bytes)) else self._named(name, each, 0))
            for name, each in islice(dict.items(variables), self._items)
        )
        text = self._container(variables, dict, "{}", parts, depth)
        return text if variables is value else f"{type(value).__name__}({text})"

    def _string(self, value: Any) -> str:
        base: Any = str if is_a(value, str) else bytes if is_a(value, bytes) else bytearray
        size, shown = base.__len__(value), max(_STRING, self._limit // 2)
        # Redact before cutting, or the start of a secret would escape its pattern.
        head = base.__getitem__(value, slice(shown + 4000))
        text = self.redactor.data(head if base is str else head.decode("latin-1"))[:shown]
        quoted = repr(text if base is str else text.encode("latin-1", "replace"))
        return quoted if size <= shown else f"{quoted}... ({size} long)"

    def _container(
        self, value: Any, base: Any, brackets: str, parts: Iterable[str], depth: int
    ) -> str:
        size, name = base.__len__(value), type(value).__name__
        if depth < 0 and size:
            return f"<{name} of {size}>"
        shown = list(parts)
        if size > len(shown):
            shown.append(f"... {size} in all")
        inside = ", ".join(shown) + ("," if type(value) is tuple and size == 1 else "")
        plain = type(value) in (list, tuple, dict) or (type(value) is set and size)
        if plain or fields_of(value):
            return ("" if plain else name) + brackets[0] + inside + brackets[1]
        return f"{name}({brackets[0]}{inside}{brackets[1]})" if size else f"{name}()"

    def _array(self, value: Any) -> str | None:
        numpy = sys.modules.get("numpy")
        scalar, array, dtype = (peek(numpy, name) for name in ("generic", "ndarray", "dtype"))
        if not is_known(array):
            return None
        if is_a(value, dtype) or (is_a(value, scalar) and type(value).__module__ == "numpy"):
            text = "..." if value.itemsize > 4000 else value
            return self.redactor.data(f"{type(value).__name__}({text})"[:5000])
        if not is_a(value, array):
            return None
        plain = array.view(value, array)
        is_wide = plain.itemsize > 4000
        head = "..." if is_wide else self._render(plain.flat[: self._items].tolist(), 0)
        return f"<{type(value).__name__} shape={plain.shape} dtype={plain.dtype} starts {head}>"

    def _object(self, value: object, depth: int) -> str:
        name = type_name(value)
        if is_a(value, BaseException):
            return f"{name}{self._render(peek(value, 'args'), depth - 1)}"
        if depth < 1:
            return f"<{name}>"
        row = row_of(value)
        held = attributes(value) if row is None else dict(row)
        if name.startswith("_io."):
            held = {key: peek(value, key) for key in ("name", "mode", "closed")}
            held = {key: item for key, item in held.items() if is_known(item)}
        parts = [
            f" {k}={self._named(k, v, depth - 2)}" for k, v in islice(held.items(), self._items)
        ]
        more = f" ... {len(held)} attributes" if len(held) > self._items else ""
        return f"<{name}{''.join(parts)}{more}>"

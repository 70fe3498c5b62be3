"""Match a function against the table, by what it is and not by how the program spells it."""

from __future__ import annotations

import re
import types
from typing import Any, Iterator, NamedTuple, Sequence, Tuple

from heal_guard.effects import table
from heal_guard.effects.table import Row
from heal_guard.resolve import MISSING, bases, is_a, peek

_PACKAGES = {"posix": "os", "nt": "os", "__builtin__": "builtins"}
_CHOICE = re.compile(r"\{([^{}]*)\}")
_SHOWN_AS = {"io.open": "open"}

# A package and the name of a class in it.
Owner = Tuple[str, str]


class Callee(NamedTuple):
    """`owners` are the receiver's class and its bases; a plain function has none."""

    package: str
    name: str
    owners: Sequence[Owner] = ()


class Operation(NamedTuple):
    row: Row
    name: str


def package_of(module: object) -> str:
    top = module.partition(".")[0] if type(module) is str else ""
    return _PACKAGES.get(top, top.lstrip("_"))


def expand(names: str) -> Iterator[str]:
    """Each name once, with its choices worked out."""
    waiting = names.split()[::-1]
    seen = set()
    while waiting:
        name = waiting.pop()
        choice = _CHOICE.search(name)
        if name not in seen and choice is None:
            yield name
        elif name not in seen and choice is not None:
            waiting += [name.replace(choice[0], each, 1) for each in choice[1].split(",")[::-1]]
        seen.add(name)


class Index:
    def __init__(self, rows: Sequence[Row]) -> None:
        self._by_name: dict[str, list[tuple[str, str, Row]]] = {}
        for row in rows:
            for dotted in expand(row.names):
                package, *owner, name = dotted.split(".")
                self._by_name.setdefault(name, []).append((package, "".join(owner), row))
        self.names = self._by_name.keys()

    def kinds_of_method(self, name: str) -> list[str]:
        return [row.kind for row in self.rows_of_method(name)]

    def rows_of_method(self, name: str) -> list[Row]:
        return [row for _, owner, row in self._by_name.get(name, ()) if owner]

    def find(self, callee: Callee) -> Operation | None:
        entries = self._by_name.get(callee.name, ())
        for its_package, its_class in callee.owners or [(callee.package, "")]:
            for package, owner, row in entries:
                is_same = owner == its_class or (owner == "*" and its_class != "")
                if is_same and package in (its_package, "*"):
                    return Operation(row, shown_name(callee))
        return None


def shown_name(callee: Callee) -> str:
    package, owner = callee.owners[0] if callee.owners else (callee.package, "")
    if package == "pathlib":
        owner = "Path"
    parts = [package * (package != "builtins"), owner, callee.name * (callee.name != "__init__")]
    name = ".".join(filter(None, parts))
    return _SHOWN_AS.get(name, name)


def owners_of(kind: type) -> list[Owner]:
    found = _OWNERS.get(id(kind))
    if found is None:
        if len(_OWNERS) > 2000:
            _OWNERS.clear()
        names = [(peek(base, "__module__"), str(peek(base, "__name__"))) for base in bases(kind)]
        owners = [(package_of(module), name.lstrip("_")) for module, name in names]
        found = _OWNERS[id(kind)] = kind, owners[:-1] or owners
    return found[1]


def receiver_of(function: Any) -> Any:
    """What a bound method is bound to, or `MISSING`."""
    kind = type(function)
    if kind is types.MethodType:
        return function.__self__
    if kind in _NATIVE_METHODS:
        bound = function.__self__
        return MISSING if bound is None or is_a(bound, types.ModuleType) else bound
    return MISSING


def identify(function: Any, receiver: Any = MISSING) -> Callee:
    """`receiver` is for a method that is not bound yet."""
    if is_a(function, type):
        owners = owners_of(function)
        return Callee(owners[0][0], "__init__", owners)
    receiver = receiver_of(function) if receiver is MISSING else receiver
    inner = function.__func__ if type(function) is types.MethodType else function
    is_plain = type(inner) in _FUNCTIONS
    name = inner.__name__ if is_plain else peek(inner, "__name__")
    if type(name) is not str:
        owners = owners_of(type(inner))
        return Callee(owners[0][0], "__call__", owners)
    if receiver is not MISSING:
        owners = owners_of(receiver if is_a(receiver, type) else type(receiver))
        return Callee(owners[0][0], name, owners)
    if type(inner) is types.MethodDescriptorType:
        owners = owners_of(inner.__objclass__)
        return Callee(owners[0][0], name, owners)
    module = getattr(inner, "__module__", None) if is_plain else peek(inner, "__module__")
    if type(inner).__name__ == "ufunc":  # before numpy 2.2 it does not say where it is from
        module = "numpy"
    return Callee(package_of(module), name)


_OWNERS: dict[int, tuple[type, list[Owner]]] = {}
_BUILTIN_METHOD = type(re.compile("").match)  # from 3.9, a subclass for methods of heap types
_NATIVE_METHODS = {types.BuiltinMethodType, types.MethodWrapperType, _BUILTIN_METHOD}
_FUNCTIONS = {types.FunctionType, types.MethodDescriptorType, *_NATIVE_METHODS}

OPERATIONS = Index(table.ROWS)
SHOWING = Index([Row("disclosure", table.SHOWING)])

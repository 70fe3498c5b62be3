"""Which native calls change nothing. Inspections may make only these; heals need not undo them."""

from __future__ import annotations

import types

from heal_guard.resolve import is_a, peek, qualified_name

_FUNCTIONS = frozenset(
    "builtins." + name
    for name in """
    abs all any ascii bin bool bytes callable chr complex dict dir divmod enumerate float format
    frozenset getattr hasattr hash hex id int isinstance issubclass len list max min oct ord pow
    range repr reversed round set slice sorted str sum super tuple type zip
    """.split()
) | {
    "collections.OrderedDict",
    "collections.deque",
    "posix.fspath",
    "nt.fspath",
    "_abc._abc_instancecheck",
    "_abc._abc_subclasscheck",
}
_MODULES = (
    "math.",
    "cmath.",
    "decimal.Decimal",
    "datetime.",
    "unicodedata.",
    "re.Pattern.",
    "re.Match.",
)
_IMMUTABLE = (str, bytes, int, float, complex, tuple, frozenset, range)
_READING_METHODS = frozenset(
    """
    copy count get index items keys values isdisjoint issubset issuperset union intersection
    difference symmetric_difference tell
    """.split()
)
_CONTAINERS = ("builtins.", "collections.")
_ARRAY_METHODS = frozenset(
    "all any argmax argmin astype copy item max mean min nonzero ravel sum tolist".split()
)


def is_pure(function: object) -> bool:
    name = qualified_name(function)
    if name in _FUNCTIONS or name.startswith(_MODULES):
        return True
    if is_a(function, type):
        return issubclass(function, BaseException)  # type: ignore[arg-type]
    if type(function) is types.MethodDescriptorType:
        owner = peek(function, "__objclass__")
    elif is_a(function, types.BuiltinMethodType):
        receiver = peek(function, "__self__")
        owner = receiver if is_a(receiver, type) else type(receiver)
    else:
        return False
    method = name.rpartition(".")[2]
    if issubclass(owner, _IMMUTABLE):
        return True
    if qualified_name(owner).startswith("numpy."):
        return method in _ARRAY_METHODS
    is_container = issubclass(owner, (dict, list, set)) or qualified_name(owner).startswith(
        _CONTAINERS
    )
    return is_container and method in _READING_METHODS

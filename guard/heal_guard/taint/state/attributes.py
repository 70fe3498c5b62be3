"""Where an object keeps its attributes."""

from __future__ import annotations

import sys
import weakref
from _thread import _local
from typing import Any

from heal_guard.resolve import is_a, peek

# From 3.13 the collector may not list an instance's `__dict__` among the things that it holds.
_HIDES_DICTS = sys.version_info >= (3, 13)
_REFERENCES = {*weakref.ProxyTypes, weakref.ReferenceType, vars(weakref)["KeyedRef"]}
owners: dict[int, int] = {}  # of the dictionaries that were asked for lately, by identity


def holder_of(obj: Any, name: str) -> Any:
    """The object under which an attribute's taint is kept: the `__dict__`, if it is in one."""
    if is_a(obj, type):
        return obj
    own = attributes_of(obj)
    is_slot = type(peek(type(obj), name)).__name__ in ("member_descriptor", "getset_descriptor")
    return obj if own is None or is_slot else own


def attributes_of(obj: Any) -> Any:
    """The instance's own `__dict__`, or None."""
    kind = type(obj)
    if issubclass(kind, _local):  # each thread has a `__dict__` of its own
        return _local.__getattribute__(obj, "__dict__")
    if kind.__dictoffset__ == 0:
        return None
    try:
        own = object.__getattribute__(obj, "__dict__")
    except (AttributeError, TypeError):
        return None
    if not is_a(own, dict):
        return None
    if _HIDES_DICTS:
        if len(owners) > 10_000:
            owners.clear()
        owners[id(own)] = id(obj)
    return own


def behind(obj: Any) -> Any:
    """The object that a weak reference, a memory view or a part of an array stands for."""
    kind = type(obj)
    try:
        if kind in weakref.ProxyTypes:
            return obj.__repr__.__self__
        if issubclass(kind, weakref.ReferenceType):
            return weakref.ReferenceType.__call__(obj)
        if kind is memoryview:
            return obj.obj
    except (ReferenceError, ValueError, AttributeError):
        return None
    return obj.base if issubclass(kind, _arrays()) and obj.base is not None else obj


def views() -> set[type]:
    """The classes whose objects stand for one that the collector does not list as theirs."""
    arrays = _arrays()
    return _REFERENCES.union(arrays, *(each.__subclasses__() for each in arrays))


def _arrays() -> tuple[Any, ...]:
    numpy = getattr(sys.modules.get("numpy"), "__dict__", {})
    return tuple(numpy[name] for name in ("ndarray", "flatiter") if name in numpy)

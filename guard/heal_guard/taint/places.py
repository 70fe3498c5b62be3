"""Quick readers of a variable, or of a member of one, for steps that take a shortcut."""

from __future__ import annotations

import collections
import gc
import sys
from typing import Any, Callable, Optional, Tuple

from heal_guard.resolve import MISSING, UNKNOWN, class_attribute, is_known, peek
from heal_guard.taint.activation import CELL, Activation, Unit
from heal_guard.taint.attributes import VIEWS, attributes_of
from heal_guard.taint.heap import Heap
from heal_guard.taint.reading import location
from heal_guard.taint.values import ATOMS, Taint

# Gives the object that is in a place, and the taint of the reference.
Place = Callable[[Activation], Tuple[Any, Optional[Taint]]]

DICTS = frozenset([dict, collections.defaultdict, collections.OrderedDict, collections.Counter])
_DATA = ATOMS | {list, tuple, dict, set, frozenset}
_VALUE_CLASSES = {"decimal": ["Decimal"], "datetime": ["date", "timedelta"]}
_MOST_MEMBERS = 400


class Unfit(Exception):
    """The step must be planned in full."""


def immutable_kinds() -> frozenset[type]:
    found = (peek(sys.modules.get(m), n) for m, names in _VALUE_CLASSES.items() for n in names)
    return frozenset([*ATOMS, *filter(is_known, found)])


def note_risk(state: Activation, taint: Taint, error: str) -> None:
    """This taint decides whether the step raises that kind of error."""
    if state.step is None or state.step.attempts:
        raise Unfit
    state.risk = taint
    if error != "other":
        state.risks.setdefault(error, taint)


def constant(obj: Any) -> Place:
    found = obj, None
    return lambda state: found


def variable(heap: Heap, unit: Unit, name: str) -> Place:
    def local(state: Activation) -> tuple[Any, Taint | None]:
        return state.variables[name], state.taints.get(name)  # type: ignore[index]

    def cell(state: Activation) -> tuple[Any, Taint | None]:
        value = state.read(name)
        return value.obj, value.taint

    home = unit.homes.get(name)
    return of_module(heap, None, name) if home is None else cell if home is CELL else local


def of_module(heap: Heap, module: dict[str, Any] | None, name: str) -> Place:
    """With no module, that of the frame."""

    def read(state: Activation) -> tuple[Any, Taint | None]:
        space = module or state.frame.f_globals
        obj = space[name] if name in space else state.frame.f_builtins[name]
        return obj, heap.item(space, name, obj) if id(space) in heap.shadows else None

    return read


def attribute(heap: Heap, owner: Place, name: str) -> Place:
    def read(state: Activation) -> tuple[Any, Taint | None]:
        obj, taint = owner(state)
        own = attributes_of(obj)
        is_own = own is not None and name in own and class_attribute(type(obj), name) is MISSING
        found = own[name] if is_own else peek(obj, name)
        if taint is not None:
            note_risk(state, taint, "attribute")
        elif is_own and id(obj) not in heap.shadows:
            taint = heap.item(own, name, found)
        elif heap.shadows:
            taint = location(heap, obj, own, name, found)
        is_field = id(obj) in heap.shadows and issubclass(type(obj), tuple)
        if found is UNKNOWN or found is MISSING or is_field or type(obj) in VIEWS:
            raise Unfit
        return found, taint

    return read


def item(heap: Heap, owner: Place, key: Place, default: Place | None = None) -> Place:
    """With a default, as `get` reads it."""

    def read(state: Activation) -> tuple[Any, Taint | None]:
        (obj, taint), (index, choice) = owner(state), key(state)
        kind, shadow, taint = type(obj), heap.shadows.get(id(obj)), taint or choice
        if type(index) not in ATOMS:
            raise Unfit
        if shadow is not None and shadow.shape is not None:
            if kind not in DICTS or (default is not None and not shadow.present):
                raise Unfit
            if default is None:
                note_risk(state, shadow.shape, "lookup")
            else:
                taint = taint or shadow.present.get(index)
        if kind in DICTS:
            found = dict.get(obj, index, MISSING)
        elif kind in (list, tuple, str) and default is None and type(index) is int:
            found, index = obj[index], index + len(obj) * (index < 0)
        else:
            raise Unfit
        if taint is not None and default is None:
            note_risk(state, taint, "lookup")
        if shadow is not None:
            taint = taint or heap.item(obj, index, found)
        if found is not MISSING:
            return found, taint
        if default is None:
            raise Unfit
        found, other = default(state)
        return found, taint or other

    return read


def receiver(method: Place) -> Place:
    return lambda state: (method(state)[0].__self__, None)


def worked_out(function: Callable[[Any, Any], Any], left: Place, right: Place) -> Place:
    """For a key such as `number % 4`."""

    def read(state: Activation) -> tuple[Any, Taint | None]:
        (first, taint), (second, other) = left(state), right(state)
        if type(first) is not int or type(second) is not int or other is not None:
            raise Unfit
        return function(first, second), taint

    return read


def taint_in_data(heap: Heap, obj: Any) -> Taint | None:
    """Any taint in a small built-in container that holds nothing but others, and atoms."""
    level, room, taint = [obj], _MOST_MEMBERS, None
    if type(obj) not in _DATA or len(obj) > room:
        raise Unfit
    while level:
        room -= len(level)
        if room < 0 or not _DATA.issuperset(map(type, level)):
            raise Unfit
        for key in heap.shadows.keys() & map(id, level):
            taint = taint or heap.shadows[key].direct()
        level = gc.get_referents(*level)
    return taint

"""Find the objects that another holds, at any depth, among those that have taint."""

from __future__ import annotations

import collections
import gc
import types
from typing import Any, Generator, Iterator

from heal_guard.taint import budget
from heal_guard.taint.state import attributes
from heal_guard.taint.state.heap import Heap, Shadow
from heal_guard.taint.values import ATOMS, CONTAINERS

# A walk through an object stops here: what lies beyond is read by code that is itself followed.
_ENDS = (type, types.ModuleType, types.FunctionType, types.CodeType, types.TracebackType)
_SIZED = frozenset([*CONTAINERS, collections.OrderedDict, collections.defaultdict])
_SMALL, _LARGEST = 2000, 200_000  # in objects met; the second bounds the memory that a walk takes
_COST_OF_A_LEVEL = 20  # in objects


def shadows_in(heap: Heap, obj: Any) -> Iterator[Shadow]:
    """Those of `obj` and all that it holds. If it is too large to look through, all that exist."""
    is_complete = yield from _walk(heap, obj, _LARGEST)
    if not is_complete:
        heap.budget.spend(len(heap.shadows))
        yield from list(heap.shadows.values())


def may_hold_taint(heap: Heap, obj: Any) -> bool:
    """A quick answer, which is yes for any large object."""
    walk = _walk(heap, obj, _SMALL)
    try:
        while next(walk).is_namespace:
            pass
    except StopIteration as end:
        return not end.value
    return True


def _walk(heap: Heap, obj: Any, most: int) -> Generator[Shadow, None, bool]:
    """Returns whether it came to the end."""
    shadows, owned, views = heap.shadows, heap.owned, attributes.views()
    level, seen, met = [obj], {id(obj)}, 0
    while level:
        for key in shadows.keys() & map(id, level):
            yield shadows[key]
        if met + sum(len(each) for each in level if type(each) in _SIZED) > most:
            return False
        inner = gc.get_referents(*[each for each in level if not issubclass(type(each), _ENDS)])
        if owned and not owned.keys().isdisjoint(map(id, level)):
            inner += [attributes.attributes_of(each) for each in level if id(each) in owned]
        inner += [attributes.behind(each) for each in level if type(each) in views]
        met += len(inner) + _COST_OF_A_LEVEL
        heap.budget.spend(budget.OBJECT * (len(inner) + 2 * len(level) + _COST_OF_A_LEVEL))
        if met > most:
            return False
        fresh = {id(each): each for each in inner if type(each) not in ATOMS}
        level = [each for key, each in fresh.items() if key not in seen and _is_data(each)]
        seen.update(fresh)
    return True


def _is_data(obj: Any) -> bool:
    """A generator's frame leads on to its module, whose globals are no part of the generator."""
    if type(obj) is dict:
        return "__spec__" not in obj
    return type(obj) is not types.FrameType or obj.f_back is None

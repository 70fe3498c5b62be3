"""Find the taint that an object holds, at a cost for each step that its size does not decide.

A small object is walked each time. What is found in a vast one is remembered until taint next
spreads. Each step has a ration of such walks, and without one the answer is that it may hold any.
"""

from __future__ import annotations

import gc
import types
from itertools import islice
from typing import TYPE_CHECKING, Any, Callable, Generator, Iterator, NamedTuple

from heal_guard.taint import attributes
from heal_guard.taint.values import ATOMS, CONTAINERS

if TYPE_CHECKING:
    from heal_guard.taint.heap import Heap, Shadow

# A walk through an object stops here: what lies beyond is read by code that is itself followed.
_ENDS = (type, types.ModuleType, types.FunctionType, types.CodeType, types.TracebackType)
_NEWEST_MEMBERS = 128
# All in objects walked, of which ten million take about a second.
_SMALL, _LARGEST, _COST_OF_A_LEVEL = 2000, 5_000_000, 50
_RATION, _EARNED_BY_A_QUESTION = 10_000_000, 200


class _Answer(NamedTuple):
    stamp: object
    found: list[Any] | None
    cost: int


class Searches:
    def __init__(self, heap: Heap) -> None:
        self._heap, self._spreads = heap, 0
        self.asker: object = None  # the step that was last planned
        self._rations: dict[object, int] = {}
        # By identity: the object, so that no other takes its place, and answers by their question.
        self.vast: dict[int, tuple[Any, dict[Any, _Answer]]] = {}

    def on_spread(self) -> None:
        """Taint has come to an object that may be a part of any other."""
        self._spreads += 1

    def shadows_in(self, obj: Any) -> Iterator[Shadow]:
        """Those of `obj` and all that it holds. If it cannot be looked through, all that exist."""
        shadows = self._heap.shadows
        if (yield from self._walk([obj], _SMALL)) is None:
            keys = self.recall(obj, "shadows", None, lambda: self._search(obj))
            yield from filter(None, map(shadows.get, list(shadows) if keys is None else keys))

    def may_hold_taint(self, obj: Any) -> bool:
        """Of vast objects only a container is searched. Others tend to be a web that all share."""
        if type(obj) in CONTAINERS:
            return any(not each.is_namespace for each in self.shadows_in(obj))
        walk = self._walk([obj], _SMALL)
        try:
            while next(walk).is_namespace:
                pass
        except StopIteration as end:
            return end.value is None
        return True

    def surely_holds_taint(self, obj: Any) -> bool:
        """Of a large container only the newest members are looked at."""
        shadows = self._heap.shadows
        if id(obj) in shadows:
            return not shadows[id(obj)].is_namespace
        is_large = type(obj) in CONTAINERS and len(obj) > _NEWEST_MEMBERS
        found = self._walk(_newest(obj) if is_large else [obj], _SMALL)
        return any(not each.is_namespace for each in found)

    def recall(
        self,
        obj: Any,
        question: Any,
        stamp: object,
        search: Callable[[], tuple[list[Any] | None, int]],
    ) -> list[Any] | None:
        """What `search` finds, or None. It gives its cost too, and holds while `stamp` does."""
        rations, asker = self._rations, self.asker
        ration = rations[asker] = min(rations.get(asker, _RATION) + _EARNED_BY_A_QUESTION, _RATION)
        answers, stamp = self.vast.setdefault(id(obj), (obj, {}))[1], (self._spreads, stamp)
        known = answers.get(question)
        if known is not None and known.stamp == stamp:
            # What was found may have left the object since, so look again while that is cheap.
            if not known.found or ration - known.cost < _RATION * 0.9:
                return known.found
        if ration <= (known.cost if known else 0):
            return None
        known = answers[question] = _Answer(stamp, *search())
        rations[asker] = ration - known.cost
        return known.found

    def _search(self, obj: Any) -> tuple[list[Any] | None, int]:
        walk, keys = self._walk([obj], _LARGEST), []
        try:
            while True:
                keys.append(id(next(walk).obj))
        except StopIteration as end:
            return (None, _LARGEST) if end.value is None else (keys, end.value)

    def _walk(self, level: list[Any], most: int) -> Generator[Shadow, None, int | None]:
        """Returns how many objects it met, if it came to the end."""
        shadows, owned = self._heap.shadows, self._heap.owned
        seen, met = set(map(id, level)), 0
        while level:
            for key in shadows.keys() & map(id, level):
                yield shadows[key]
            if any(type(each) in CONTAINERS and len(each) > most for each in level[:64]):
                return None
            inner = gc.get_referents(*[each for each in level if not issubclass(type(each), _ENDS)])
            if owned and not owned.keys().isdisjoint(map(id, level)):
                inner += [attributes.attributes_of(each) for each in level if id(each) in owned]
            inner += [attributes.behind(each) for each in level if type(each) in attributes.VIEWS]
            met += len(inner) + _COST_OF_A_LEVEL
            if met > most:
                return None
            fresh = {id(each): each for each in inner if type(each) not in ATOMS}
            level = [each for key, each in fresh.items() if key not in seen and _is_data(each)]
            seen.update(fresh)
        return met


def _newest(container: Any) -> list[Any]:
    members = container.values() if type(container) is dict else container
    is_ordered = type(members) is tuple or hasattr(members, "__reversed__")
    return list(islice(reversed(members) if is_ordered else members, _NEWEST_MEMBERS))


def _is_data(obj: Any) -> bool:
    """A generator's frame leads on to its module, whose globals are no part of the generator."""
    if type(obj) is dict:
        return "__spec__" not in obj
    return type(obj) is not types.FrameType or obj.f_back is None

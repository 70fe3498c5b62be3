"""The taint of locations outside frames: items, attributes, globals and closure cells."""

from __future__ import annotations

import gc
import types
from itertools import islice
from sys import getrefcount
from typing import Any, Callable, Generator, Hashable, Iterator

from heal_guard.resolve import UNKNOWN, is_a
from heal_guard.taint import attributes
from heal_guard.taint.values import ATOMS, CONTAINERS, Draft, Taint

# A walk through an object stops here: what lies beyond is read by code that is itself followed.
_ENDS = (type, types.ModuleType, types.FunctionType, types.CodeType, types.TracebackType)
_FEW_SHADOWS = 16
_MOST_OBJECTS = 300_000
_NEWEST_MEMBERS = 128


class Shadow:
    """The taint of one object's parts. An instance's attributes are items of its `__dict__`."""

    __slots__ = (
        *("draft", "every", "index", "is_namespace", "items", "loose", "obj", "present"),
        *("shape", "since", "whole"),
    )

    def __init__(self, obj: Any, is_namespace: bool) -> None:
        self.obj, self.is_namespace = obj, is_namespace
        self.items: dict[Any, Taint] = {}  # by key, index or name
        self.loose: dict[int, tuple[Any, Taint]] = {}  # members by identity, wherever they moved
        self.present: dict[Any, Taint] = {}  # whether a key is there at all
        self.index: dict[int, tuple[Any, Taint]] | None = None  # `items` by identity, when needed
        self.draft: Draft | None = None  # members that cannot be seen: an iterator's, a queue's
        self.shape: Taint | None = None  # the length, and the positions from `since` on
        self.since = 0
        self.every: Taint | None = None  # any member may be the tainted one
        self.whole: Taint | None = None

    def direct(self) -> Taint | None:
        taint = self.whole or self.every or self.shape
        taint = taint or next(iter(self.items.values()), None)
        return taint or next(iter(self.loose.values()), (None, None))[1]

    def is_empty(self) -> bool:
        return not (
            self.items or self.loose or self.draft or self.whole or self.every or self.shape
        )


class Heap:
    def __init__(
        self, on_spread: Callable[[], None], on_global: Callable[[str, Any], None]
    ) -> None:
        self.shadows: dict[int, Shadow] = {}
        self._owned: dict[int, int] = {}  # instances, to their dictionaries that have shadows
        self.objects = 0  # how many shadows are not a module's namespace
        self.version = 1  # grows with every new taint
        self.on_spread = on_spread  # taint has come to something that other code may hold
        self._on_global = on_global  # or only to this name, in this namespace
        # A frame's cells cannot be seen from Python, so a cell goes by its name and its contents.
        self.cells: dict[tuple[Hashable, str], dict[int, list[Any]]] = {}

    def clear(self) -> None:
        self.shadows.clear()
        self.cells.clear()
        self.objects = 0

    def shadow(self, obj: Any, is_new: bool = False) -> Shadow:
        """For adding taint. An object that `is_new` is not yet known to other code."""
        self.version += 1
        shadow = self.shadows.get(id(obj))
        if shadow is None:
            is_namespace = _is_namespace(obj)
            shadow = self.shadows[id(obj)] = Shadow(obj, is_namespace)
            self.objects += not is_namespace
            if id(obj) in attributes.owners:
                self._owned[attributes.owners[id(obj)]] = id(obj)
            if not is_new:
                self.on_spread()
        return shadow

    def item(self, holder: Any, key: Any, value: Any = UNKNOWN) -> Taint | None:
        shadow = self.shadows.get(id(holder))
        if shadow is None:
            return None
        taint = shadow.whole or shadow.every or shadow.items.get(key)
        if taint is None and shadow.loose:
            entry = shadow.loose.get(id(value))
            return entry[1] if entry else None
        return taint

    def put(self, holder: Any, key: Any, taint: Taint | None, value: Any = UNKNOWN) -> None:
        shadow = self.shadows.get(id(holder))
        if taint is None:
            if shadow is not None and shadow.items.pop(key, None) is not None:
                shadow.index = None
                self.tidy(shadow)
            return
        if shadow is None or key not in shadow.items:
            shadow = self.shadow(holder, is_new=_is_namespace(holder))
            if shadow.is_namespace:
                self._on_global(key, holder)
            elif is_a(holder, type):
                self.on_spread()
        shadow.items[key] = taint
        if shadow.index is not None:
            shadow.index[id(value)] = value, taint
            if len(shadow.index) > 2 * len(shadow.items) + 8:
                shadow.index = None

    def put_ahead(self, holder: Any, key: Any, taint: Taint) -> None:
        """For a member that is not there yet."""
        self.put(holder, key, taint)
        self.shadows[id(holder)].index = None

    def taint_whole(self, obj: Any, taint: Taint) -> None:
        if type(obj) not in ATOMS:
            shadow = self.shadow(obj)
            if shadow.is_namespace:
                self.on_spread()
            shadow.whole = shadow.whole or taint
            base = attributes.behind(obj)
            if base is not obj:
                self.taint_whole(base, taint)

    def taint_shape(self, obj: Any, taint: Taint, since: int = 0) -> None:
        shadow = self.shadow(obj)
        shadow.since = min(shadow.since, since) if shadow.shape else since
        shadow.shape = shadow.shape or taint

    def tidy(self, shadow: Shadow) -> None:
        if shadow.is_empty():
            self.forget(shadow.obj)

    def forget(self, obj: Any) -> None:
        shadow = self.shadows.pop(id(obj), None)
        self.objects -= shadow is not None and not shadow.is_namespace

    def cell(self, name: tuple[Hashable, str], contents: Any) -> Taint | None:
        held = self.cells.get(name)
        entry = held and (held.get(id(contents)) or held.get(id(UNKNOWN)))
        return entry[1] if entry else None

    def fill_cell(self, name: tuple[Hashable, str], contents: Any, taint: Taint) -> None:
        self.version += 1
        if name not in self.cells:
            self.cells[name] = {}
            self.on_spread()
        self.cells[name].setdefault(id(contents), [contents, taint, 0])[2] += 1

    def empty_cell(self, name: tuple[Hashable, str], contents: Any) -> None:
        entry = self.cells.get(name, {}).get(id(contents))
        if entry:
            entry[2] -= 1
            if entry[2] <= 0:
                self.cells[name].pop(id(contents), None)

    def shadows_in(self, obj: Any, most: int = _MOST_OBJECTS) -> Iterator[Shadow]:
        """Those of `obj` and all that it holds. If it holds too much to look at, all that exist."""
        is_vast = type(obj) in CONTAINERS and len(obj) > most
        if is_vast or not (yield from self._walk([obj], most)):
            yield from list(self.shadows.values())

    def surely_holds_taint(self, obj: Any, most: int) -> bool:
        """Of a vast container only the newest members are looked at."""
        if id(obj) in self.shadows:
            return not self.shadows[id(obj)].is_namespace
        is_vast = type(obj) in CONTAINERS and len(obj) > _NEWEST_MEMBERS
        found = self._walk(_newest(obj) if is_vast else [obj], most)
        return any(not each.is_namespace for each in found)

    def _walk(self, level: list[Any], most: int) -> Generator[Shadow, None, bool]:
        """Returns whether it came to the end."""
        shadows, seen = self.shadows, set(map(id, level))
        while level:
            for key in shadows.keys() & map(id, level):
                yield shadows[key]
            inner = gc.get_referents(*[each for each in level if not issubclass(type(each), _ENDS)])
            if self._owned and not self._owned.keys().isdisjoint(map(id, level)):
                inner += [
                    attributes.attributes_of(each) for each in level if id(each) in self._owned
                ]
            inner += [attributes.behind(each) for each in level if type(each) in attributes.VIEWS]
            most -= len(inner)
            if most < 0:
                return False
            fresh = {id(each): each for each in inner if type(each) not in ATOMS}
            level = [each for key, each in fresh.items() if key not in seen and _is_data(each)]
            seen.update(fresh)
        return True

    def drop_orphans(self) -> None:
        """A program may count on a file being closed as soon as its holder is gone."""
        for shadow in list(self.shadows.values()) if 0 < self.objects <= _FEW_SHADOWS else ():
            if is_orphan(shadow.obj):
                self.forget(shadow.obj)

    def sweep(self) -> None:
        """Let go of what only we still hold."""
        for shadow in list(self.shadows.values()):
            shadow.index = None
            for key in [k for k, entry in list(shadow.loose.items()) if is_orphan(entry[0])]:
                shadow.loose.pop(key, None)
            if is_orphan(shadow.obj) or shadow.is_empty():
                self.forget(shadow.obj)
        self._owned = {key: own for key, own in list(self._owned.items()) if own in self.shadows}
        for name, held in list(self.cells.items()):
            for key in [k for k, entry in list(held.items()) if is_orphan(entry[0])]:
                held.pop(key, None)
            if not held:
                self.cells.pop(name, None)


def _is_namespace(obj: Any) -> bool:
    return type(obj) is dict and "__spec__" in obj and "__name__" in obj


def _newest(container: Any) -> list[Any]:
    members = container.values() if type(container) is dict else container
    is_ordered = type(members) is tuple or hasattr(members, "__reversed__")
    return list(islice(reversed(members) if is_ordered else members, _NEWEST_MEMBERS))


def _is_data(obj: Any) -> bool:
    """A generator's frame leads on to its module, whose globals are no part of the generator."""
    if type(obj) is dict:
        return "__spec__" not in obj
    return type(obj) is not types.FrameType or obj.f_back is None


def is_orphan(obj: Any, ours: int = 1) -> bool:
    """Whether so many references are all that it has. Pass a member, never a variable: Pythons
    differ in whether they count the passing of a variable."""
    return getrefcount(obj) - ours <= _IN_PASSING


def _count(obj: Any) -> int:
    return getrefcount(obj)


_SAMPLE: list[Any] = [[]]
_IN_PASSING = _count(_SAMPLE[0]) - 1

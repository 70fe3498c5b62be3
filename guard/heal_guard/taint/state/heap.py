"""The taint of locations outside frames: items, attributes, globals and closure cells."""

from __future__ import annotations

from sys import getrefcount
from typing import Any, Hashable

from heal_guard.resolve import UNKNOWN
from heal_guard.taint import budget
from heal_guard.taint.budget import Budget
from heal_guard.taint.state import attributes
from heal_guard.taint.values import ATOMS, Draft, Taint

_FEW_SHADOWS = 16
_MOST_SHADOWS = 10_000  # each takes half a kilobyte


class Shadow:
    """The taint of one object's parts. An instance's attributes are items of its `__dict__`."""

    __slots__ = (
        *("draft", "every", "index", "is_namespace", "items", "loose", "obj", "present"),
        *("is_shaped_by_keys", "shape", "since", "whole"),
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
        self.is_shaped_by_keys = False  # those in `present` are the only reason for `shape`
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
    def __init__(self, work: Budget) -> None:
        self.budget = work
        self.shadows: dict[int, Shadow] = {}
        self.owned: dict[int, int] = {}  # instances, to their dictionaries that have shadows
        self.objects = 0  # how many shadows are not a module's namespace
        self.contexts: set[int] = set()  # those of the shadows that are ambient state
        self.version = 1  # grows with every new taint
        # A frame's cells cannot be seen from Python, so a cell goes by its name and its contents.
        self.cells: dict[tuple[Hashable, str], dict[int, list[Any]]] = {}

    def clear(self) -> None:
        self.shadows.clear()
        self.cells.clear()
        self.contexts.clear()
        self.objects = 0

    def shadow(self, obj: Any) -> Shadow:
        """For adding taint."""
        self.version += 1
        shadow = self.shadows.get(id(obj))
        if shadow is None:
            if len(self.shadows) >= _MOST_SHADOWS:
                raise budget.Spent
            self.budget.spend(budget.NODE)
            is_namespace = _is_namespace(obj)
            shadow = self.shadows[id(obj)] = Shadow(obj, is_namespace)
            self.objects += not is_namespace
            if _is_context(obj):
                self.contexts.add(id(obj))
            if id(obj) in attributes.owners:
                self.owned[attributes.owners[id(obj)]] = id(obj)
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

    def whole(self, obj: Any) -> Taint | None:
        shadow = self.shadows.get(id(obj))
        return shadow.whole if shadow else None

    def put(self, holder: Any, key: Any, taint: Taint | None, value: Any = UNKNOWN) -> None:
        shadow = self.shadows.get(id(holder))
        if taint is None:
            if shadow is not None and shadow.items.pop(key, None) is not None:
                shadow.index = None
                self.tidy(shadow)
            return
        if shadow is None or key not in shadow.items:
            shadow = self.shadow(holder)
        shadow.items[key] = taint
        if shadow.index is not None:
            shadow.index[id(value)] = value, taint
            if len(shadow.index) > 2 * len(shadow.items) + 8:
                shadow.index = None

    def taint_whole(self, obj: Any, taint: Taint) -> None:
        if type(obj) not in ATOMS:
            shadow = self.shadow(obj)
            shadow.whole = shadow.whole or taint
            base = attributes.behind(obj)
            if base is not obj:
                self.taint_whole(base, taint)

    def taint_shape(self, obj: Any, taint: Taint, since: int = 0) -> None:
        shadow = self.shadow(obj)
        shadow.since = min(shadow.since, since) if shadow.shape else since
        shadow.shape, shadow.is_shaped_by_keys = shadow.shape or taint, False

    def taint_presence(self, obj: Any, key: Any, taint: Taint) -> None:
        shadow = self.shadow(obj)
        is_shaped_by_keys = shadow.shape is None or shadow.is_shaped_by_keys
        self.taint_shape(obj, taint)
        shadow.present[key], shadow.is_shaped_by_keys = taint, is_shaped_by_keys

    def clear_presence(self, obj: Any, key: Any) -> None:
        """The key is gone, whatever made it come."""
        shadow = self.shadows.get(id(obj))
        if shadow is not None and shadow.is_shaped_by_keys and key not in obj:
            if shadow.present.pop(key, None) and not shadow.present:
                shadow.shape = None
                self.tidy(shadow)

    def tidy(self, shadow: Shadow) -> None:
        if shadow.is_empty():
            self.forget(shadow.obj)

    def forget(self, obj: Any) -> None:
        shadow = self.shadows.pop(id(obj), None)
        self.contexts.discard(id(obj))
        self.objects -= shadow is not None and not shadow.is_namespace

    def cell(self, name: tuple[Hashable, str], contents: Any) -> Taint | None:
        held = self.cells.get(name)
        entry = held and (held.get(id(contents)) or held.get(id(UNKNOWN)))
        return entry[1] if entry else None

    def fill_cell(self, name: tuple[Hashable, str], contents: Any, taint: Taint) -> None:
        self.version += 1
        self.cells.setdefault(name, {}).setdefault(id(contents), [contents, taint, 0])[2] += 1

    def empty_cell(self, name: tuple[Hashable, str], contents: Any) -> None:
        entry = self.cells.get(name, {}).get(id(contents))
        if entry:
            entry[2] -= 1
            if entry[2] <= 0:
                self.cells[name].pop(id(contents), None)

    def drop_orphans(self) -> None:
        """A program may count on a file being closed as soon as its holder is gone."""
        for shadow in list(self.shadows.values()) if 0 < self.objects <= _FEW_SHADOWS else ():
            self.budget.spend(budget.OBJECT)
            if is_orphan(shadow.obj):
                self.forget(shadow.obj)

    def sweep(self) -> None:
        """Let go of what only we still hold."""
        for shadow in list(self.shadows.values()):
            self.budget.spend(budget.MEMBER + budget.OBJECT * len(shadow.loose))
            shadow.index = None
            for key in [k for k, entry in list(shadow.loose.items()) if is_orphan(entry[0])]:
                shadow.loose.pop(key, None)
            if is_orphan(shadow.obj) or shadow.is_empty():
                self.forget(shadow.obj)
        self.owned = {key: own for key, own in list(self.owned.items()) if own in self.shadows}
        for name, held in list(self.cells.items()):
            self.budget.spend(budget.OBJECT * len(held))
            for key in [k for k, entry in list(held.items()) if is_orphan(entry[0])]:
                held.pop(key, None)
            if not held:
                self.cells.pop(name, None)


def _is_context(obj: Any) -> bool:
    kind = type(obj)
    return kind.__name__ in ("Context", "SignalDict") and kind.__module__ in ("decimal", "abc")


def _is_namespace(obj: Any) -> bool:
    return type(obj) is dict and "__spec__" in obj and "__name__" in obj


def is_orphan(obj: Any, ours: int = 1) -> bool:
    """Whether so many references are all that it has. Pass a member, never a variable: Pythons
    differ in whether they count the passing of a variable."""
    return getrefcount(obj) - ours <= _IN_PASSING


def _count(obj: Any) -> int:
    return getrefcount(obj)


_SAMPLE: list[Any] = [[]]
_IN_PASSING = _count(_SAMPLE[0]) - 1

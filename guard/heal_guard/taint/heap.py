"""The taint of locations outside frames: items, attributes, globals and closure cells."""

from __future__ import annotations

from sys import getrefcount
from typing import Any, Callable, Hashable

from heal_guard.resolve import UNKNOWN, is_a
from heal_guard.taint import ambient, attributes
from heal_guard.taint.searches import Searches
from heal_guard.taint.values import ATOMS, Draft, Taint

_FEW_SHADOWS = 16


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
    def __init__(
        self, on_spread: Callable[[], None], on_global: Callable[[str, Any], None]
    ) -> None:
        self.shadows: dict[int, Shadow] = {}
        self.owned: dict[int, int] = {}  # instances, to their dictionaries that have shadows
        self.objects = 0  # how many shadows are not a module's namespace
        self.contexts: set[int] = set()  # those of the shadows that are ambient state
        self.version = 1  # grows with every new taint
        self._on_spread = on_spread
        self._on_global = on_global  # taint has come to this name alone, in this namespace
        self.searches = Searches(self)
        # A frame's cells cannot be seen from Python, so a cell goes by its name and its contents.
        self.cells: dict[tuple[Hashable, str], dict[int, list[Any]]] = {}

    def clear(self) -> None:
        self.shadows.clear()
        self.cells.clear()
        self.contexts.clear()
        self.searches.vast.clear()
        self.objects = 0

    def on_spread(self) -> None:
        """Taint has come to something that other code may hold."""
        self.searches.on_spread()
        self._on_spread()

    def shadow(self, obj: Any, is_new: bool = False) -> Shadow:
        """For adding taint. An object that `is_new` is not yet known to other code."""
        self.version += 1
        shadow = self.shadows.get(id(obj))
        if shadow is None:
            is_namespace = _is_namespace(obj)
            shadow = self.shadows[id(obj)] = Shadow(obj, is_namespace)
            self.objects += not is_namespace
            if ambient.is_context(obj):
                self.contexts.add(id(obj))
            if id(obj) in attributes.owners:
                self.owned[attributes.owners[id(obj)]] = id(obj)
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

    def drop_orphans(self) -> None:
        """A program may count on a file being closed as soon as its holder is gone."""
        self._drop_vast_orphans()
        for shadow in list(self.shadows.values()) if 0 < self.objects <= _FEW_SHADOWS else ():
            if is_orphan(shadow.obj):
                self.forget(shadow.obj)

    def _drop_vast_orphans(self) -> None:
        vast = self.searches.vast
        for key, entry in list(vast.items()):
            if is_orphan(entry[0], 1 + (key in self.shadows)) or len(vast) > _FEW_SHADOWS:
                vast.pop(key, None)

    def sweep(self) -> None:
        """Let go of what only we still hold."""
        self._drop_vast_orphans()
        for shadow in list(self.shadows.values()):
            shadow.index = None
            for key in [k for k, entry in list(shadow.loose.items()) if is_orphan(entry[0])]:
                shadow.loose.pop(key, None)
            if is_orphan(shadow.obj) or shadow.is_empty():
                self.forget(shadow.obj)
        self.owned = {key: own for key, own in list(self.owned.items()) if own in self.shadows}
        for name, held in list(self.cells.items()):
            for key in [k for k, entry in list(held.items()) if is_orphan(entry[0])]:
                held.pop(key, None)
            if not held:
                self.cells.pop(name, None)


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

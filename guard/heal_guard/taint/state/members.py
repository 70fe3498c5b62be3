"""Read the taint of a value's members, whether the value exists yet or not."""

from __future__ import annotations

import collections
import gc
import itertools
from typing import Any, Iterator

from heal_guard.resolve import MISSING, UNKNOWN, class_attribute, is_a
from heal_guard.taint import budget
from heal_guard.taint.state import ambient, searches
from heal_guard.taint.state.attributes import attributes_of
from heal_guard.taint.state.heap import Heap, Shadow
from heal_guard.taint.values import (
    ATOMS,
    CLEAN,
    CONTAINERS,
    SEQUENCES,
    Draft,
    Pick,
    Taint,
    Value,
    is_same,
)

_FEW, _MANY = 16, 256  # a container is taken apart if it has few members, or many and some taint
_EMPTY: dict[Any, Any] = {}
_KEYS, _VALUES, _ITEMS = type(_EMPTY.keys()), type(_EMPTY.values()), type(_EMPTY.items())
_SAMPLES: tuple[Any, ...] = ([], (), {}, {}.values(), {}.items(), set(), collections.deque())
# Native objects that hand out the members of other containers, unchanged.
_WINDOWS: set[type] = {type(iter(each)) for each in _SAMPLES} | {
    _KEYS,
    _VALUES,
    _ITEMS,
    type(reversed([])),
}
_WINDOWS |= {enumerate, zip, reversed, itertools.chain, itertools.islice, itertools.cycle}
_KEY_WINDOWS = (_KEYS, type(iter(_EMPTY)))


def base_of(obj: Any, method: str) -> Any:
    """The built-in container whose own `method` serves `obj`, if there is one."""
    kind = type(obj)
    if kind in CONTAINERS:
        return kind
    if not issubclass(kind, CONTAINERS):
        return None
    owner = getattr(class_attribute(kind, method), "__objclass__", None)
    is_native = owner in CONTAINERS or owner in (collections.OrderedDict, collections.defaultdict)
    return next(base for base in CONTAINERS if issubclass(kind, base)) if is_native else None


def stored(obj: Any, key: Any) -> Any:
    """The member of a built-in container under this key, or `MISSING`."""
    if is_a(obj, dict):
        return dict.get(obj, key, MISSING)
    base: Any = next((each for each in SEQUENCES if is_a(obj, each)), None)
    if base is None or type(key) is not int or not 0 <= key < base.__len__(obj):
        return MISSING
    return base.__getitem__(obj, key)


class Members:
    def __init__(self, heap: Heap) -> None:
        self.heap = heap
        self.spend = heap.budget.spend

    def deep(self, value: Value) -> Taint | None:
        """Any taint in the value or in anything that it holds."""
        self.spend(budget.EVENT)
        if value.taint is not None:
            return value.taint
        if value.obj is not UNKNOWN:
            return self.within(value.obj) if self.heap.objects else None
        if value.draft is not None:
            return self._deep_draft(value.draft)
        if value.pick is not None:
            source, of_values = value.pick
            if not of_values and (is_a(source.obj, dict) or _is_dict_draft(source)):
                return self.shape(source)
            return self.deep(source)
        return None

    def may_hold_taint(self, value: Value) -> bool:
        """Quicker than `deep`, and not as exact."""
        if value.taint is not None or value.obj is UNKNOWN:
            return self.deep(value) is not None
        if type(value.obj) in ATOMS or not self.heap.objects:
            return False
        return searches.may_hold_taint(self.heap, value.obj)

    def seen_by(self, value: Value, names: frozenset[str]) -> Value:
        """An object as it is to code that uses no attributes but these."""
        own, shadows = attributes_of(value.obj), self.heap.shadows
        if own is None or id(value.obj) in shadows:
            return value
        parts = {name: self.at(own, name) for name in list(own) if name in names}
        return Value(taint=value.taint, draft=Draft(None, parts))

    def any_deep(self, values: Any) -> Taint | None:
        for value in values:
            taint = self.deep(value)
            if taint is not None:
                return taint
        return None

    def within(self, obj: Any) -> Taint | None:
        if type(obj) in ATOMS:
            return None
        if type(obj) in _KEY_WINDOWS:
            return self.shape(Value(obj))
        for shadow in searches.shadows_in(self.heap, obj):
            self.spend(budget.EVENT)
            taint = shadow.direct() or (shadow.draft and self._deep_hidden(shadow))
            if taint and not shadow.is_namespace:
                return taint
        own = self.heap.shadows.get(id(obj))
        taint = own.direct() if own else None
        return taint or (ambient.of(self.heap, obj) if self.heap.contexts else None)

    def _deep_hidden(self, shadow: Shadow) -> Taint | None:
        draft, shadow.draft = shadow.draft, None  # it may lead back to its own object
        try:
            return self._deep_draft(draft) if draft else None
        finally:
            shadow.draft = draft

    def _deep_draft(self, draft: Draft) -> Taint | None:
        return draft.shape or self.any_deep(draft.members())

    def shape(self, value: Value) -> Taint | None:
        """The taint of how many members it has, which is also that of its truth."""
        if value.taint is not None:
            return value.taint
        if value.draft is not None:
            return value.draft.shape
        if value.pick is not None:
            shapes = (self.shape(each) for each in self.candidates(value.pick))
            return next(filter(None, shapes), None)
        if not self.heap.objects or type(value.obj) in ATOMS:
            return None
        shapes = (s.whole or s.shape for s, _ in self._shadows_behind(value.obj, False))
        return next(filter(None, shapes), None)

    def own(self, value: Value) -> Taint | None:
        """The taint of which object it is."""
        if value.taint is None and value.pick is not None:
            return next(filter(None, map(self.own, self.candidates(value.pick))), None)
        return value.taint

    def at(self, obj: Any, key: Any) -> Value:
        """A member of a real container. A sequence's index must not be negative."""
        self.spend(budget.MEMBER)
        member = stored(obj, key)
        shadow = self.heap.shadows.get(id(obj))
        taint = None
        if shadow is not None:
            taint = self.heap.item(obj, key, member)
            if taint is None and not is_a(obj, dict) and key >= shadow.since:
                taint = shadow.shape
        return Value(UNKNOWN if member is MISSING else member, taint)

    def apart(self, value: Value, of_values: bool = False) -> list[Value] | None:
        """Each member in order, if they are few and known. The shape's taint is not included."""
        draft, obj = value.draft, value.obj
        if draft is not None:
            if not draft.is_whole or not (
                draft.kind is None or issubclass(draft.kind, (list, tuple, dict))
            ):
                return None
            self.spend(budget.OBJECT * len(draft.parts))
            is_keys = draft.kind is dict and not of_values
            members = [Value(key) for key in draft.parts] if is_keys else list(draft.parts.values())
            return [each.under(value.taint) for each in members]
        if type(obj) in (str, range):
            return [Value(each, value.taint) for each in obj] if not obj[_FEW:] else None
        base = base_of(obj, "__iter__")
        if base is None or base.__len__(obj) > (_MANY if self.heap.objects else _FEW):
            return None
        if base is dict and of_values:
            members = [self.at(obj, key) for key in list(obj)]
        elif base in SEQUENCES:
            members = [self.at(obj, index) for index in range(len(obj))]
        else:
            members = [Value(each, self.drawn((Value(obj), False), each)) for each in list(obj)]
        for member in members:
            member.is_copy, member.taint = value.is_copy, member.taint or value.taint
        return members

    def element(self, source: Value, of_values: bool = False) -> Value:
        """Some member."""
        if source.taint is not None or (
            source.obj is UNKNOWN and not (source.draft or source.pick)
        ):
            return Value(taint=source.taint)
        if type(source.obj) in ATOMS:
            return CLEAN
        return Value(pick=(source, of_values))

    def candidates(self, pick: Pick) -> list[Value]:
        """The members that have taint in or about them, and perhaps others."""
        source, of_values = pick
        members = self.apart(source, of_values)
        if members is not None:
            return members
        if source.draft is not None and (of_values or not _is_dict_draft(source)):
            self.spend(budget.OBJECT * len(source.draft.members()))
            return [each.under(source.taint) for each in source.draft.members()]
        if source.pick is not None:
            return [self.element(each, of_values) for each in self.candidates(source.pick)]
        hidden = self.heap.shadows.get(id(source.obj))
        if hidden and hidden.draft and not hidden.direct() and _is_queue(source.obj):
            return hidden.draft.members()
        taint = self.deep(Value(pick=pick))
        base = base_of(source.obj, "__iter__")
        if taint is None or base is None:
            return [Value(taint=taint)]
        real = source.obj.values() if of_values and base is dict else source.obj
        self.spend(budget.OBJECT * len(real))
        found = (Value(each, self.drawn(pick, each)) for each in list(real))
        marked = list(itertools.islice(filter(self.deep, found), _MANY + 1))
        return marked if len(marked) <= _MANY else [Value(taint=taint)]

    def drawn(self, pick: Pick, real: Any) -> Taint | None:
        """The taint of `real`, which turned out to be the member that was picked."""
        source, of_values = pick
        if source.taint is not None:
            return source.taint
        if source.obj is UNKNOWN:
            if _is_dict_draft(source) and not of_values:
                return self.shape(source)
            members = source.draft.members() if source.draft else self.candidates(pick)
            return self.matching(members, real)
        for shadow, is_value in self._shadows_behind(source.obj, of_values):
            taint = shadow.whole or (self._find(shadow, real) if is_value else None)
            if taint is not None:
                return taint
        return None

    def matching(self, members: list[Value], real: Any) -> Taint | None:
        for member in reversed(members):
            self.spend(budget.OBJECT)
            if member.obj is not UNKNOWN:
                taint = member.taint if is_same(member.obj, real) else None
            else:
                taint = member.taint or (member.pick and self.drawn(member.pick, real))
            if taint:
                return taint
        return None

    def _find(self, shadow: Shadow, real: Any) -> Taint | None:
        if shadow.every is not None:
            return shadow.every
        if shadow.items and is_a(shadow.obj, CONTAINERS):
            if shadow.index is None:
                self.spend(budget.MEMBER * len(shadow.items))
                held = [(stored(shadow.obj, key), t) for key, t in list(shadow.items.items())]
                shadow.index = {id(entry[0]): entry for entry in held}
            if id(real) in shadow.index:
                return shadow.index[id(real)][1]
        if id(real) in shadow.loose:
            return shadow.loose[id(real)][1]
        return self.matching(shadow.draft.members(), real) if shadow.draft else None

    def _shadows_behind(self, obj: Any, of_values: bool) -> Iterator[tuple[Shadow, bool]]:
        """For an iterator or a view, those of the containers that it reads, too.

        With each comes whether members are drawn from it, which is not so for a dictionary's keys.
        """
        pending = [(obj, of_values)]
        for current, wants_values in itertools.islice(pending, 32):
            self.spend(budget.MEMBER)
            shadow = self.heap.shadows.get(id(current))
            if shadow is not None:
                yield shadow, wants_values or not is_a(current, dict)
            if type(current) in _WINDOWS:
                wants_values = type(current) not in _KEY_WINDOWS
                for inner in gc.get_referents(current):
                    is_list_of_iterators = type(current) is zip and type(inner) is tuple
                    pending += (
                        [(each, wants_values) for each in inner] if is_list_of_iterators else []
                    )
                    pending.append((inner, wants_values))

    def is_window(self, obj: Any) -> bool:
        return type(obj) in _WINDOWS

    def is_marked(self, value: Value) -> bool:
        """Whether there may be taint to put on the real value or its parts."""
        self.spend(budget.OBJECT)
        if value.taint is not None or (value.is_copy and self.heap.objects > 0):
            return True
        if value.draft is not None:
            draft = value.draft
            return bool(draft.shape or draft.is_open) or any(map(self.is_marked, draft.members()))
        if value.pick is None:
            return False
        source = value.pick[0]
        if source.obj is UNKNOWN:
            return self.is_marked(source) or (bool(source.pick) and self.heap.objects > 0)
        return source.taint is not None or any(self._shadows_behind(source.obj, True))


def _is_queue(obj: Any) -> bool:
    return type(obj).__module__ in ("queue", "_queue", "asyncio.queues")


def _is_dict_draft(value: Value) -> bool:
    return value.draft is not None and value.draft.kind is dict

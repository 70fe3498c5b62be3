"""Put the taint that was planned for a value on the real one, once it can be seen."""

from __future__ import annotations

import collections
from itertools import islice
from typing import Any

from heal_guard.resolve import MISSING, UNKNOWN, is_a, is_known, peek
from heal_guard.taint import budget
from heal_guard.taint.state import searches
from heal_guard.taint.state.attributes import attributes_of, holder_of
from heal_guard.taint.state.members import Members, stored
from heal_guard.taint.values import ATOMS, CONTAINERS, SEQUENCES, SETS, Draft, Taint, Value, is_same

_DEEPEST = 12


class Settler(Members):
    def settle(self, value: Value, real: Any, depth: int = 0) -> Taint | None:
        """Returns the taint of the location that now holds `real`."""
        self.spend(budget.EVENT)
        if value.taint is not None and (value.draft is None or not is_known(real)):
            return value.taint
        if not is_known(real) or depth > _DEEPEST:
            return self.deep(value)
        if value.draft is not None:
            return self.furnish(value.draft, real, depth) or value.taint
        if value.pick is not None:
            return self._settle_pick(value, real, depth)
        if value.is_copy and value.obj is not real and self.heap.objects:
            self._mirror(value.obj, real, set())
        return None

    def _settle_pick(self, value: Value, real: Any, depth: int) -> Taint | None:
        assert value.pick is not None
        source = value.pick[0]
        if type(real) not in ATOMS:
            hidden = self.heap.shadows.get(id(source.obj))
            draft = source.draft or (hidden.draft if hidden else None)
            unknown = self.candidates(value.pick) if source.pick else []
            for member in draft.members() if draft else unknown:
                taint = self.if_it_is(member, real, depth)
                if taint is not None:
                    return taint
            if type(real) is tuple and self.is_window(source.obj):  # made by `zip` and its like
                self.furnish(Draft(tuple, others=[value]), real, depth + 1)
        return self.drawn(value.pick, real)

    def if_it_is(self, member: Value, real: Any, depth: int = 0) -> Taint | None:
        """Settle a member that `real` may or may not be."""
        self.spend(budget.EVENT)
        if member.obj is not UNKNOWN and not member.is_copy:
            return member.taint if is_same(member.obj, real) else None
        kind = member.draft.kind if member.draft else None
        if kind is not None and not is_a(real, kind):
            return None
        is_iterator = member.draft is not None and kind is None and member.code is None
        if is_iterator and type(real) not in ATOMS and not hasattr(type(real), "__iter__"):
            return member.taint
        return self.settle(member, real, depth + 1)

    def furnish(self, draft: Draft, real: Any, depth: int = 0, start: int = 0) -> Taint | None:
        """Returns a taint that found no place. `start` skips a list's older members."""
        if not self.is_marked(Value(draft=draft)):
            return None
        if type(real) in ATOMS or (type(real) is tuple and not real):
            return self._deep_draft(draft)  # shared with the rest of the program
        is_container = is_a(real, CONTAINERS)
        if draft.shape is not None:
            self.heap.taint_shape(real, draft.shape, start)
        is_object = draft.kind is not None and not issubclass(draft.kind, CONTAINERS)
        if not (is_container or is_object):
            self.heap.shadow(real).draft = draft
            return None
        for key, part in draft.parts.items():
            if is_a(real, SEQUENCES) and type(key) is int and key < 0:
                key += len(real)
            member = peek(real, key) if is_object else stored(real, key)
            taint = self.settle(part, member, depth + 1)
            if taint is not None and member is MISSING:
                return taint
            if taint is not None:
                self._put(holder_of(real, key) if is_object else real, key, taint, member)
        if draft.others and is_container:
            self._place_others(draft, real, depth, start)
        return self.any_deep(draft.others) if is_object else None

    def _place_others(self, draft: Draft, real: Any, depth: int, start: int) -> None:
        others = [each for each in draft.others if self.is_marked(each)]
        exact = {id(each.obj): each.taint for each in others if _is_exact(each)}
        # These were worked out ahead, or came from generators.
        equal = {(type(e.obj), e.obj): e.taint for e in others if type(e.obj) in ATOMS}
        inexact = [each for each in others if each.obj is UNKNOWN or each.is_copy]
        if not others:
            return
        self.spend(budget.MEMBER * max(len(real) - start, 0))
        if is_a(real, dict):
            places: Any = [(k, v) for k, v in dict.items(real) if k not in draft.parts]
        else:
            places = enumerate(
                real[start:] if type(real) is list else islice(real, start, None), start
            )
        for key, member in list(places):
            taint = exact.get(id(member))
            if taint is None and type(member) in ATOMS:
                taint = equal.get((type(member), member))
            for other in inexact:
                taint = taint or self.if_it_is(other, member, depth)
            if taint is not None:
                self._put(real, key, taint, member)

    def _put(self, holder: Any, key: Any, taint: Taint, member: Any) -> None:
        shadow = self.heap.shadow(holder)
        if is_a(holder, SETS):  # equal members fall together, so the size depends on each
            shadow.shape = shadow.shape or taint
        if is_a(holder, (*SETS, collections.deque)):
            shadow.loose[id(member)] = member, taint
        else:
            self.heap.put(holder, key, taint, member)

    def _mirror(self, original: Any, copy: Any, seen: set[int]) -> None:
        """Give a copy the taint of its original, part for part."""
        if copy is original or type(copy) in ATOMS or id(copy) in seen:
            return
        seen.add(id(copy))
        self.spend(budget.NODE)
        shadow = self.heap.shadows.get(id(original))
        if shadow is not None:
            twin = self.heap.shadow(copy)
            twin.items, twin.loose = dict(shadow.items), dict(shadow.loose)
            twin.present, twin.draft = dict(shadow.present), shadow.draft
            twin.shape, twin.since = shadow.shape, shadow.since
            twin.every, twin.whole = shadow.every, shadow.whole
        if is_a(original, (dict, list, tuple)):
            self.spend(budget.MEMBER * len(original))
            keys = list(original) if is_a(original, dict) else range(len(original))
            for key in keys:
                member, other = stored(original, key), stored(copy, key)
                if other is MISSING:  # JSON has made text of the key
                    taint = self.deep(self.at(original, key))
                    if taint is not None:
                        self.heap.taint_whole(copy, taint)
                elif type(member) not in ATOMS:
                    self._mirror(member, other, seen)
                    loose = self.heap.item(original, key, member)
                    self.heap.put(copy, key, loose, other)
        elif attributes_of(original):
            self._mirror(
                attributes_of(original), copy if type(copy) is dict else attributes_of(copy), seen
            )
        else:
            held = searches.shadows_in(self.heap, original)
            inner = (each.direct() for each in held if each is not shadow)
            for taint in islice(filter(None, inner), 1):
                self.heap.taint_whole(copy, taint)


def _is_exact(value: Value) -> bool:
    return value.obj is not UNKNOWN and not value.is_copy and type(value.obj) not in ATOMS

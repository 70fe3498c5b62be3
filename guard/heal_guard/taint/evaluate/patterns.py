"""A `match` statement: which parts of its subject decide the case, and which are only captured."""

from __future__ import annotations

from typing import Any

from heal_guard.resolve import UNKNOWN, is_a, is_known, peek
from heal_guard.taint.models import reading, storing
from heal_guard.taint.models.evaluation import Evaluation
from heal_guard.taint.models.operators import truth
from heal_guard.taint.values import ATOMS, Taint, Value, bag


class Matcher:
    """Each method says whether a pattern matches, or None if only running it would tell."""

    def __init__(self, ev: Evaluation) -> None:
        self._ev = ev
        self.choice: Taint | None = None

    def run(self, node: Any) -> None:
        ev = self._ev
        subject = ev.value(node.subject)
        ev.names, ev.is_certain = {}, False
        for case in node.cases:
            matches = self._match(case.pattern, subject)
            if case.guard is not None and matches is not False:
                holds, taint = truth(ev, case.guard, ev.value(case.guard))
                self._decided_by(taint)
                matches = matches and holds
            if matches:
                return

    def _decided_by(self, taint: Taint | None) -> None:
        self.choice = self.choice or taint

    def _match(self, pattern: Any, value: Value) -> bool | None:
        kind = type(pattern).__name__[len("Match") :].lower()
        matches: bool | None = getattr(self, "_" + kind)(pattern, value)
        return matches

    def _all(self, pairs: Any, so_far: bool | None) -> bool | None:
        for pattern, value in pairs:
            matches = self._match(pattern, value)
            if matches is False:
                return False
            so_far = so_far and matches
        return so_far

    def _capture(self, name: str | None, value: Value) -> None:
        ev = self._ev
        if name is not None and ev.names is not None:
            ev.names[ev.mangled(name)] = value
            storing.name(ev, ev.mangled(name), value)

    def _as(self, pattern: Any, value: Value) -> bool | None:
        self._capture(pattern.name, value)
        return self._match(pattern.pattern, value) if pattern.pattern else True

    def _star(self, pattern: Any, value: Value) -> bool:
        self._capture(pattern.name, value)
        return True

    def _or(self, pattern: Any, value: Value) -> bool | None:
        results = [self._match(each, value) for each in pattern.patterns]
        return True if True in results else None if None in results else False

    def _value(self, pattern: Any, value: Value) -> bool | None:
        wanted = self._ev.value(pattern.value)
        self._decided_by(self._ev.members.any_deep([value, wanted]))
        is_plain = type(value.obj) in ATOMS and type(wanted.obj) in ATOMS
        return bool(value.obj == wanted.obj) if is_plain else None

    def _singleton(self, pattern: Any, value: Value) -> bool | None:
        self._decided_by(self._ev.members.own(value))
        return value.obj is pattern.value if is_known(value.obj) else None

    def _sequence(self, pattern: Any, value: Value) -> bool | None:
        members, parts = self._ev.members.apart(value), pattern.patterns
        self._decided_by(self._ev.members.shape(value))
        has_star = any(type(each).__name__ == "MatchStar" for each in parts)
        if members is not None and not has_star and _is_a_kind(value, (list, tuple)):
            return len(members) == len(parts) and self._all(zip(parts, members), True)
        some = self._ev.members.element(value)
        stars = (type(each).__name__ == "MatchStar" for each in parts)
        return self._all(zip(parts, (bag(list, [some]) if each else some for each in stars)), None)

    def _mapping(self, pattern: Any, value: Value) -> bool | None:
        ev, so_far = self._ev, True if is_a(value.obj, dict) else None
        self._decided_by(ev.members.own(value))
        self._capture(
            pattern.rest, bag(dict, [ev.members.element(value, True)], ev.members.shape(value))
        )
        for key, inner in zip(map(ev.value, pattern.keys), pattern.patterns):
            there = reading.presence(ev, value, key)
            self._decided_by(there.taint)
            if there.obj is False:
                return False
            so_far = self._all([(inner, reading.item(ev.quietly(), pattern, value, key))], so_far)
            if so_far is False:
                return False
        return so_far

    def _class(self, pattern: Any, value: Value) -> bool | None:
        ev, kind = self._ev, self._ev.value(pattern.cls)
        self._decided_by(kind.taint or ev.members.own(value))
        is_plain = type(kind.obj) is type and (is_known(value.obj) or value.draft is not None)
        if (
            is_plain
            and not _is_a_kind(value, kind.obj)
            and (value.draft is None or value.draft.kind)
        ):
            return False
        fields = peek(kind.obj, "__match_args__") if kind.obj is not UNKNOWN else None
        names = [*(fields if type(fields) is tuple else [""] * len(pattern.patterns))][
            : len(pattern.patterns)
        ]
        parts = [
            reading.attribute(ev, pattern, value, name) if name else value
            for name in [*names, *pattern.kwd_attrs]
        ]
        return self._all(zip([*pattern.patterns, *pattern.kwd_patterns], parts), None)


def _is_a_kind(value: Value, kinds: Any) -> bool:
    kind = value.draft.kind if value.draft else type(value.obj)
    return kind is not None and issubclass(kind, kinds)

"""A comprehension is evaluated once for each member of a small source, or else once for any."""

from __future__ import annotations

import ast
import functools
from typing import Any

from heal_guard.taint import budget
from heal_guard.taint.models import storing, untaken
from heal_guard.taint.models.evaluation import Evaluation, rule
from heal_guard.taint.models.operators import Mapping, truth
from heal_guard.taint.values import Taint, Value, bag, sequence

_MOST_TURNS = 300


@rule("ListComp", "SetComp", "DictComp", "GeneratorExp")
def _comprehension(ev: Evaluation, node: Any) -> Value:
    first = storing.iterated(ev, ev.value(node.generators[0].iter))
    if isinstance(node, ast.GeneratorExp) and not ev.is_quiet:
        ev.store.deferred.note_source(node, ev.members.shape(first))
    return run(ev, node, first)


def run(ev: Evaluation, node: Any, first: Value, live: dict[str, Value] | None = None) -> Value:
    """With `live`, the loop variables of a running generator expression, for this turn alone."""
    saved = ev.names, ev.repeats, ev.control, ev.is_certain, ev.is_ahead
    loop = _Loop(ev, node, live)
    ev.names, ev.repeats, ev.is_certain = dict(ev.names or {}), True, False
    try:
        loop.turn(0, first)
    finally:
        kept = {name: ev.names[name] for name in _assigned_in(node) if name in ev.names}
        ev.names, ev.repeats, ev.control, ev.is_certain, ev.is_ahead = saved
        ev.names = {**(ev.names or {}), **kept} if kept else ev.names
    return loop.value()


@functools.lru_cache(maxsize=1024)
def _assigned_in(node: ast.AST) -> list[str]:
    return [getattr(n, "target").id for n in ast.walk(node) if type(n).__name__ == "NamedExpr"]


class _Loop:
    def __init__(self, ev: Evaluation, node: Any, live: dict[str, Value] | None) -> None:
        self._ev, self._node, self._live = ev, node, live
        self._results: list[Value] = []
        self._mapping = Mapping(ev)
        self._shape: Taint | None = None
        self._is_exact, self._turns = True, 0

    def turn(self, level: int, source: Value) -> None:
        ev, clause = self._ev, self._node.generators[level]
        ev.spend(budget.STEP)
        control, shape = ev.control, ev.members.shape(source)
        self._decided_by(shape)
        members = None if self._live is not None else ev.members.apart(source)
        if members is None or self._turns + len(members) > _MOST_TURNS:
            members, self._is_exact = [ev.members.element(source)], False
        self._turns += len(members)
        for member in members:
            ev.control = control or shape
            self._bind(clause.target, member)
            if all(map(self._may_pass, clause.ifs)):
                self._inside(level + 1)
        ev.control = control

    def _inside(self, level: int) -> None:
        ev, node = self._ev, self._node
        if level < len(node.generators):
            self.turn(level, storing.iterated(ev, ev.value(node.generators[level].iter)))
        elif isinstance(node, ast.DictComp):
            self._mapping.add(ev.value(node.key), ev.value(node.value))
        else:
            self._results.append(ev.value(node.elt))

    def _may_pass(self, condition: ast.expr) -> bool:
        ev = self._ev
        is_true, taint = truth(ev, condition, ev.value(condition))
        self._decided_by(taint)
        ev.control = ev.control or taint
        self._is_exact = self._is_exact and is_true is not None
        return is_true is not False

    def _decided_by(self, taint: Taint | None) -> None:
        if taint is not None and self._shape is None:
            self._shape = taint
            untaken.mark_expressions(self._ev, [self._node], taint)

    def _bind(self, target: Any, value: Value) -> None:
        ev = self._ev
        assert ev.names is not None
        if isinstance(target, ast.Name):
            name = ev.mangled(target.id)
            real = self._live.get(name) if self._live else None
            ev.names[name] = Value(real.obj, ev.members.settle(value, real.obj)) if real else value
        elif isinstance(target, (ast.Tuple, ast.List)):
            for each, part in zip(target.elts, storing.unpack(ev, target, value)):
                self._bind(each.value if isinstance(each, ast.Starred) else each, part)
        else:
            storing.assign(ev, target, value)

    def value(self) -> Value:
        node, results, shape = self._node, self._results, self._shape
        if isinstance(node, ast.DictComp):
            self._mapping.draft.shape = shape
            self._mapping.draft.is_whole &= self._is_exact
            return self._mapping.value()
        if isinstance(node, ast.SetComp):
            return bag(set, results, shape or self._ev.members.any_deep(results))
        if isinstance(node, ast.GeneratorExp):
            return bag(None, results, shape)
        return (sequence if self._is_exact else bag)(list, results, shape)

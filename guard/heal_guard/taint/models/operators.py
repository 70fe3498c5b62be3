"""Models of what Python's syntax does to values: operators, truth, text and new dictionaries."""

from __future__ import annotations

import ast
import operator
from typing import Any

from heal_guard.resolve import UNKNOWN, class_attribute, is_a
from heal_guard.taint.models import reading, storing
from heal_guard.taint.models.evaluation import Evaluation
from heal_guard.taint.models.program_calls import invoke, special
from heal_guard.taint.state.members import base_of
from heal_guard.taint.values import (
    ATOMS,
    CLEAN,
    SEQUENCES,
    Draft,
    Taint,
    Value,
    bag,
    sequence,
)

_DIVISIONS = ("truediv", "floordiv", "mod")
_COSTLY = ("pow", "lshift", "matmul")
_LONGEST_TEXT = 10_000


def worked_out(function: Any, *args: Any) -> Any:
    """The result of a pure function on small plain values. It shows which way the code goes."""
    for each in args:
        kind = type(each)
        if kind not in ATOMS or (kind in (str, bytes) and len(each) > _LONGEST_TEXT):
            return UNKNOWN
    try:
        result = function(*args)
    except Exception:
        return UNKNOWN
    return result if type(result) in ATOMS else UNKNOWN


def ends_known(
    kind: Any, head: list[Value], middle: list[Value], tail: list[Value], shape: Taint | None
) -> Value:
    parts = {**dict(enumerate(head)), **dict(enumerate(tail, -len(tail)))}
    return Value(draft=Draft(kind, parts, middle, shape))


class Mapping:
    """A dictionary in the making."""

    def __init__(self, ev: Evaluation) -> None:
        self._ev, self.draft = ev, Draft(dict)
        self.taint: Taint | None = None

    def add(self, key: Value, value: Value) -> None:
        self.taint = self.taint or self._ev.members.deep(key)
        if key.obj is UNKNOWN or not reading.is_hashable(key.obj):
            self._somewhere(value)
        else:
            self.draft.parts[key.obj] = value

    def merge(self, source: Value) -> None:
        members = self._ev.members
        self.taint = self.taint or source.taint
        self.draft.shape = self.draft.shape or members.shape(source)
        if base_of(source.obj, "__iter__") is dict or (source.draft and source.draft.kind is dict):
            keys, values = members.apart(source), members.apart(source, True)
            self.taint = self.taint or (members.shape(source) if self.draft.parts else None)
            if keys is None or values is None:
                self._somewhere(members.element(source, True))
            for key, value in zip(keys or (), values or ()):
                self.add(key, value)
            return
        source = storing.iterated(self._ev, source)
        for pair in members.apart(source) or members.candidates((source, False)):
            self.add(
                *(reading.item(self._ev.quietly(), ast.Pass(), pair, Value(n)) for n in (0, 1))
            )
        if members.apart(source) is None:
            self._somewhere(CLEAN)

    def _somewhere(self, value: Value) -> None:
        """It may take the place of any member so far."""
        self.draft.is_whole = False
        self.draft.others.append(value)
        if self._ev.members.is_marked(value):
            self.draft.others += self.draft.parts.values()
            self.draft.parts = {}

    def is_exact(self) -> bool:
        """Whether all its keys are known, and none depends on a heal."""
        return self.draft.is_whole and not (self.taint or self.draft.shape)

    def value(self) -> Value:
        return Value(taint=self.taint, draft=self.draft)


def operate(ev: Evaluation, node: ast.AST, name: str, left: Value, right: Value) -> Value:
    if name in _DIVISIONS and type(left.obj) not in (str, bytes):
        ev.at_risk(right.taint, "arithmetic")
    if type(left.obj) in ATOMS and type(right.obj) in ATOMS:
        is_costly = name in _COSTLY or (name == "mul" and not is_a(left.obj, (int, float)))
        is_costly = is_costly or (name == "mul" and not is_a(right.obj, (int, float)))
        function = getattr(operator, f"__{name}__")
        result = UNKNOWN if is_costly else worked_out(function, left.obj, right.obj)
        return Value(result, left.taint or right.taint)
    method = special(ev, left.obj, f"__{name}__")
    if method is not None and special(ev, right.obj, f"__r{name}__") is None:
        return invoke(ev, node, method, left, right).under(right.taint)
    members, kind = ev.members, _container_kind(left)
    if name == "add" and kind in SEQUENCES and _container_kind(right) is kind:
        first, second, shape = members.apart(left), members.apart(right), members.shape(left)
        if first is not None and second is not None:
            return sequence(kind, first + second, shape or members.shape(right))
        middle = [members.element(v) for v, known in ((left, first), (right, second)) if not known]
        return ends_known(kind, first or [], middle, second or [], shape or members.shape(right))
    if name == "mul" and kind in SEQUENCES:
        return bag(kind, [members.element(left)], members.shape(left) or members.deep(right))
    if name == "or" and kind is dict and _container_kind(right) is dict:
        made = Mapping(ev)
        made.merge(left)
        made.merge(right)
        return made.value()
    return Value(taint=members.deep(left) or members.deep(right))


def _container_kind(value: Value) -> Any:
    kind = value.draft.kind if value.draft else type(value.obj)
    return kind if kind in (list, tuple, dict) else None


def truth(ev: Evaluation, node: ast.AST, value: Value) -> tuple[bool | None, Taint | None]:
    """Which way a test goes, if that is known, and the taint that decides it."""
    obj = value.obj
    if type(obj) in ATOMS:
        return bool(obj), value.taint
    method = special(ev, obj, "__bool__") or special(ev, obj, "__len__")
    if method is not None:
        return None, invoke(ev, node, method, value).taint
    if base_of(obj, "__len__"):
        return len(obj) > 0, ev.members.shape(value)
    if obj is not UNKNOWN and (hasattr(type(obj), "__len__") or hasattr(type(obj), "__bool__")):
        return None, ev.members.deep(value)
    return None if obj is UNKNOWN else True, ev.members.shape(value)


def as_text(ev: Evaluation, node: ast.AST, value: Value, first: str) -> Value | None:
    """The text of an object whose class words it in the program's own code."""
    order = ("__format__", "__str__", "__repr__")
    for name in order[order.index(first) :] if type(value.obj) not in ATOMS else ():
        method = special(ev, value.obj, name)
        if method is not None:
            return invoke(ev, node, method, value, *[CLEAN] * (name == "__format__"))
        if class_attribute(type(value.obj), name) is vars(BaseException).get(name):
            return Value(taint=ev.members.deep(reading.attribute(ev, node, value, "args")))
        if class_attribute(type(value.obj), name) is not vars(object)[name]:
            break
    return None

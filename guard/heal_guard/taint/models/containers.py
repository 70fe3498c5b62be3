"""Exact models of the methods of lists, deques, dictionaries and sets."""

from __future__ import annotations

import collections
from typing import Any, Callable

from heal_guard.resolve import UNKNOWN, is_a
from heal_guard.taint.models import changes, protected, reading, storing
from heal_guard.taint.models.evaluation import Evaluation
from heal_guard.taint.models.operators import Mapping
from heal_guard.taint.models.program_calls import callbacks
from heal_guard.taint.state.members import base_of
from heal_guard.taint.state.plan import Call
from heal_guard.taint.values import (
    CLEAN,
    CONTAINERS,
    SETS,
    Draft,
    Taint,
    Value,
    bag,
    one_of,
    sequence,
)

_NONE = Value(None)
_Model = Callable[[Evaluation, Call, Value], Value]

MUTATORS = frozenset(
    """append appendleft extend extendleft insert pop popleft popitem remove discard clear sort
    reverse rotate add update setdefault move_to_end difference_update intersection_update
    symmetric_difference_update __setitem__ __delitem__""".split()
)


def method(ev: Evaluation, call: Call) -> Value | None:
    owner = call.receiver
    if owner is None or call.spread:
        return None
    if type(owner.obj) is bytearray and call.name == "clear":
        return _clear(ev, call, owner)
    if owner.obj is UNKNOWN:
        kind = owner.draft.kind if owner.draft else None
        base = kind if kind in CONTAINERS and call.name not in MUTATORS else None
    elif type(call.function).__name__ in ("method", "function"):
        return None
    else:
        base = next((each for each in CONTAINERS if is_a(owner.obj, each)), None)
    table = _DICT if base is dict else _SET if base in SETS else _SEQUENCE if base else {}
    model = table.get(call.name)
    if model is None or len(call.args) < _FEWEST.get(call.name, 0):
        return None
    if call.name in MUTATORS and not ev.is_quiet:
        protected.on_change(ev, call.node, owner, call.args)
    return model(ev, call, owner)


def _cause(call: Call, owner: Value) -> Taint | None:
    return call.control or owner.taint


def _changing(model: Callable[[Evaluation, Call, Value], None]) -> _Model:
    def run(ev: Evaluation, call: Call, owner: Value) -> Value:
        if not ev.is_quiet:
            model(ev, call, owner)
        return _NONE

    return run


@_changing
def _append(ev: Evaluation, call: Call, owner: Value) -> None:
    storing.appended(ev, owner.obj, call.args[0], _cause(call, owner), call.name == "appendleft")


def extend(ev: Evaluation, owner: Value, source: Value, cause: Taint | None) -> None:
    obj, source = owner.obj, storing.iterated(ev, source)
    members, shape = ev.members.apart(source), ev.members.shape(source)
    some = [each.under(cause) for each in members or [ev.members.element(source)]]
    if not is_a(obj, list):
        is_set = is_a(obj, SETS)
        storing.rearranged(
            ev, obj, some, cause or shape or (ev.members.any_deep(some) if is_set else None)
        )
        return
    size, is_again = ev.size_before(obj)
    is_exact = members is not None and not (ev.repeats or is_again)
    draft = (
        Draft(list, {size + n: each for n, each in enumerate(some)})
        if is_exact
        else Draft(list, others=some)
    )
    if cause or shape:
        ev.heap.taint_shape(obj, cause or shape, size)  # type: ignore[arg-type]
    if members != [] and ev.members.is_marked(Value(draft=draft)):
        ev.afterwards(lambda: ev.members.furnish(draft, obj, start=size))


@_changing
def _extend(ev: Evaluation, call: Call, owner: Value) -> None:
    for source in call.args:
        extend(ev, owner, source, _cause(call, owner))


@_changing
def _insert(ev: Evaluation, call: Call, owner: Value) -> None:
    cause = _cause(call, owner) or ev.members.deep(call.args[0])
    storing.rearranged(ev, owner.obj, call.args[1:], cause)


@_changing
def _add(ev: Evaluation, call: Call, owner: Value) -> None:
    storing.rearranged(
        ev, owner.obj, call.args, _cause(call, owner) or ev.members.any_deep(call.args)
    )


@_changing
def _by_value(ev: Evaluation, call: Call, owner: Value) -> None:
    """Where members go, or which go, depends on what they are."""
    plan = ev.plan
    late = ev.members.any_deep([*plan.expect(None), *call.args, *call.keywords.values()])
    is_keyed = call.name == "sort" and "key" in call.keywords and callbacks(ev, call, is_brief=True)
    own = None if is_keyed or call.name in ("reverse", "rotate") else ev.members.deep(owner)
    ev.at_risk(late or own, "value" if call.name == "remove" else "other")
    cause = _cause(call, owner) or late or own
    storing.rearranged(ev, owner.obj, [], cause)
    if cause is not None and call.name == "sort":
        changes.taint_whole(ev, owner.obj, cause)
    storing.forget_departed(ev, owner.obj)


@_changing
def _clear(ev: Evaluation, call: Call, owner: Value) -> None:
    obj, cause, may_clear = owner.obj, _cause(call, owner), ev.is_certain
    if cause is not None:
        changes.taint_whole(ev, obj, cause)
    elif id(obj) in ev.heap.shadows and may_clear:
        ev.afterwards(lambda: None if len(obj) else ev.heap.forget(obj))


def _pop(ev: Evaluation, call: Call, owner: Value) -> Value:
    obj, members = owner.obj, ev.members
    index = call.args[0] if call.args else Value(0 if call.name == "popleft" else -1)
    if (
        ev.repeats
        or is_a(obj, SETS)
        or not len(obj)
        or ev.plan.is_adding_only
        or ev.size_before(obj)[1]
    ):
        value = members.element(owner).under(members.shape(owner) or members.deep(index))
        index = Value(taint=index.taint)
    else:
        value = reading.item(ev, call.node, owner, index, is_raw=True)
    if ev.is_quiet:
        return value
    cause = _cause(call, owner) or members.deep(index)
    if index.obj == -1 and is_a(obj, list) and cause is None:
        size = len(obj)
        ev.afterwards(lambda: ev.heap.put(obj, size - 1, None) if len(obj) == size - 1 else None)
    else:
        storing.rearranged(ev, obj, [], cause)
    storing.forget_departed(ev, obj)
    return value


def copied(ev: Evaluation, source: Value, kind: Any) -> Value:
    if kind is dict:
        made = Mapping(ev)
        made.merge(source)
        return made.value()
    source = storing.iterated(ev, source)
    members, shape = ev.members.apart(source), ev.members.shape(source)
    if kind in SETS:
        some = members or [ev.members.element(source)]
        return bag(kind, some, shape or ev.members.any_deep(some))
    if members is None or kind is collections.deque:
        return bag(kind, members or [ev.members.element(source)], shape)
    return sequence(kind, members, shape)


def _copy(ev: Evaluation, call: Call, owner: Value) -> Value:
    return copied(
        ev, owner, owner.draft.kind if owner.draft else base_of(owner.obj, "__len__") or list
    )


def _get(ev: Evaluation, call: Call, owner: Value) -> Value:
    key, default = call.args[0], call.argument(1, "default") or _NONE
    there = reading.presence(ev, owner, key)
    if there.obj is False:
        value = default.under(ev.heap.item(owner.obj, key.obj))
    else:
        value = reading.item(ev.quietly(), call.node, owner, key, is_raw=True)
        is_there = there.obj is True or (
            owner.draft and key.obj is not UNKNOWN and value.pick is None
        )
        value = value if is_there else one_of([value, default])
    return ev.noted(value.under(there.taint))


def _setdefault(ev: Evaluation, call: Call, owner: Value) -> Value:
    value, there = _get(ev, call, owner), reading.presence(ev, owner, call.args[0])
    if there.obj is not True or there.taint or ev.plan.is_adding_only:
        default = (call.argument(1) or _NONE).under(there.taint)
        is_certain, ev.is_certain = ev.is_certain, False  # so that it clears nothing
        storing.item(ev, call.node, owner, call.args[0], default, is_raw=True)
        ev.is_certain = is_certain
    return value


def _pop_key(ev: Evaluation, call: Call, owner: Value) -> Value:
    if not call.args:
        return CLEAN
    value = _get(ev, call, owner)
    ev.at_risk(
        reading.presence(ev, owner, call.args[0]).taint if len(call.args) < 2 else None, "lookup"
    )
    if value.pick is not None:  # the member will be gone by the time that it can be seen
        value = one_of(ev.members.candidates((owner, True)) + call.args[1:], value.taint)
    storing.item(ev, call.node, owner, call.args[0], storing.DELETED, is_raw=True)
    return value


@_changing
def _move(ev: Evaluation, call: Call, owner: Value) -> None:
    cause = _cause(call, owner) or ev.members.any_deep([*call.args, *call.keywords.values()])
    if cause is not None:
        ev.heap.taint_shape(owner.obj, cause)


def _popitem(ev: Evaluation, call: Call, owner: Value) -> Value:
    shape = ev.members.shape(owner)
    if not ev.is_quiet and _cause(call, owner):
        changes.taint_whole(ev, owner.obj, _cause(call, owner))
    return sequence(
        tuple, [Value(taint=shape), one_of(ev.members.candidates((owner, True)), shape)]
    )


def update(
    ev: Evaluation, node: Any, owner: Value, sources: list[Value], named: dict[str, Value]
) -> None:
    made = Mapping(ev)
    for source in sources:
        made.merge(source)
    for name, value in named.items():
        made.add(Value(name), value)
    changes.taint_whole(ev, owner.obj, made.taint or made.draft.shape)
    for key, value in made.draft.parts.items():
        storing.item(ev, node, owner, Value(key), value, is_raw=True)
    if made.draft.others:
        storing.item(ev, node, owner, CLEAN, one_of(made.draft.others), is_raw=True)


@_changing
def _update(ev: Evaluation, call: Call, owner: Value) -> None:
    update(ev, call.node, owner, call.args, call.keywords)


def _view(ev: Evaluation, call: Call, owner: Value) -> Value:
    members, shape = ev.members, ev.members.shape(owner)
    key, value = members.element(owner), members.element(owner, True)
    keys, values = members.apart(owner), members.apart(owner, True)
    if keys is None or values is None:
        choices = {"keys": key, "values": value, "items": sequence(tuple, [key, value])}
        return bag(None, [choices[call.name]], shape)
    pairs = [sequence(tuple, list(pair)) for pair in zip(keys, values)]
    return sequence(None, {"keys": keys, "values": values, "items": pairs}[call.name], shape)


def _getitem(ev: Evaluation, call: Call, owner: Value) -> Value:
    return reading.item(ev, call.node, owner, call.args[0], is_raw=True)


@_changing
def _setitem(ev: Evaluation, call: Call, owner: Value) -> None:
    value = call.argument(1) or storing.DELETED
    storing.item(ev, call.node, owner, call.args[0], value, is_raw=True)


_ANY: dict[str, _Model] = {"copy": _copy, "clear": _clear}
_INDEXED: dict[str, _Model] = {
    "__getitem__": _getitem,
    "__setitem__": _setitem,
    "__delitem__": _setitem,
}
_SEQUENCE: dict[str, _Model] = {
    **_ANY,
    **_INDEXED,
    **dict.fromkeys(["append", "appendleft"], _append),
    **dict.fromkeys(["extend", "extendleft"], _extend),
    **dict.fromkeys(["pop", "popleft"], _pop),
    **dict.fromkeys(["remove", "sort", "reverse", "rotate"], _by_value),
    "insert": _insert,
}
_SET: dict[str, _Model] = {
    **_ANY,
    **dict.fromkeys(["remove", "discard", "difference_update", "intersection_update"], _by_value),
    **dict.fromkeys(["update", "symmetric_difference_update"], _extend),
    "add": _add,
    "pop": _pop,
}
_DICT: dict[str, _Model] = {
    **_ANY,
    **_INDEXED,
    **dict.fromkeys(["keys", "values", "items"], _view),
    **dict.fromkeys(["update", "__init__"], _update),
    "get": _get,
    "setdefault": _setdefault,
    "pop": _pop_key,
    "popitem": _popitem,
    "move_to_end": _move,
}
_FEWEST = dict.fromkeys(
    "append appendleft get setdefault __getitem__ __setitem__ __delitem__ insert".split(), 1
)

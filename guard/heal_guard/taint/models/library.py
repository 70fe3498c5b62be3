"""A library call with no model of its own. Any input may reach its result and its callbacks, and
the table of effects says which of its arguments it may change."""

from __future__ import annotations

import ast
import functools
import io
import sys
import types
from typing import Any

from heal_guard.effects import calls, classes, streams
from heal_guard.effects.lookup import Callee, owners_of
from heal_guard.effects.table import Row
from heal_guard.resolve import MISSING, UNKNOWN, is_a, is_known, peek
from heal_guard.taint.models import changes, protected, storing
from heal_guard.taint.models.evaluation import Evaluation
from heal_guard.taint.models.program_calls import callbacks, is_program
from heal_guard.taint.state import ambient
from heal_guard.taint.state.plan import Call
from heal_guard.taint.values import CONTAINERS, Taint, Value

# The errors that a value can bring about in these, which decides the handlers that it leads to.
_ERRORS = {
    **dict.fromkeys("open stat listdir read_text read_bytes getsize scandir".split(), "file"),
    **dict.fromkeys("loads load strptime fromisoformat literal_eval index unpack".split(), "value"),
}


def known(ev: Evaluation, call: Call, callee: Callee) -> Value:
    owner = call.receiver
    receiver = owner.obj if owner is not None and is_known(owner.obj) else MISSING
    passed = _inputs(ev, call, call.inputs()[owner is not None :])
    taint = passed
    if owner is not None and taint is None:
        is_blank = classes.is_handle(receiver) or callee.package == "logging"
        taint = owner.taint if is_blank else _inputs(ev, call, [owner])
    if callee.package == "decimal" and not call.name.endswith("context"):
        taint = taint or ambient.current(ev.heap)
    if ev.is_quiet:
        return Value(taint=taint)
    is_number = call.function is int or call.function is float
    ev.at_risk(taint, "value" if is_number else _ERRORS.get(callee.name, "other"))
    storing.advanced(ev, call.args, passed or call.control)
    if taint or call.control or any(id(each.obj) in ev.heap.shadows for each in call.inputs()):
        row = calls.effect_of_function(call.function, receiver)
        _make_changes(ev, call, row, passed or call.control, taint or call.control)
        if callee.package == "logging" and "self" not in row.changes:
            for part in protected.logging_parts(receiver):
                write_if_in_memory(ev, peek(part, "stream"), taint or call.control)
    if callee.package in ("concurrent", "multiprocessing", "asyncio", "queue"):
        ev.plan.waits = True
    if passed is not None:
        protected.on_unmodelled(ev, call, callee, passed)
    return Value(taint=taint)


def unknown(ev: Evaluation, call: Call) -> Value:
    """A call of something that cannot be seen yet, such as a method of another call's result."""
    taint = _inputs(ev, call, call.inputs())
    if ev.is_quiet:
        return Value(taint=taint)
    ev.plan.calls.append(call)
    ev.at_risk(taint, "other")
    if ev.plan.is_joined_late:  # the watch may have come too late for it
        protected.on_unresolved(ev, call)
    given = call.inputs()[call.receiver is not None :]
    cause, method = call.control or ev.members.any_deep(given), getattr(call.node, "func", None)
    for value in given:
        if (cause or taint) and changes.is_plain(ev, value.obj):
            changes.watch(ev, value.obj, cause or taint)  # type: ignore[arg-type]
        write_if_in_memory(ev, value.obj, cause or taint)
    if cause is not None and isinstance(method, ast.Attribute):
        changes.when_seen(ev, method.value, lambda *seen: _method_of(ev, call, cause, *seen))
    return Value(taint=taint)


def _method_of(ev: Evaluation, call: Call, cause: Taint, obj: Any, is_itself: bool) -> None:
    """The call was of a method of `obj`, or of one of its parts."""
    function = peek(obj, call.name) if is_itself else MISSING
    if is_program(ev, function.__func__ if is_a(function, types.MethodType) else function):
        return
    may_be_text = not is_itself and hasattr(str, call.name) and not hasattr(type(obj), call.name)
    if may_be_text and not ev.members.any_deep(call.inputs()[1:]):
        return  # as in `os.environ["HOME"].strip()` under a branch
    row = calls.UNLISTED
    if is_known(function):
        row = calls.effect_of_function(function)
    elif not is_a(obj, CONTAINERS):  # a part of an array or a frame is one itself
        owners = owners_of(type(obj))
        row = calls.effect_of(Callee(owners[0][0], call.name, owners))
    if is_a(obj, io.IOBase):
        changes.write(ev, obj, cause)
    elif row.kind != "network" and calls.changed(row, Value(obj), [], {}.fromkeys(call.keywords)):
        changes.change(ev, obj, cause)


def _inputs(ev: Evaluation, call: Call, values: list[Value]) -> Taint | None:
    members, plan = ev.members, ev.plan
    taint = members.any_deep(values)
    for key in callbacks(ev, call):
        taint = taint or members.any_deep(plan.expect(key))
    for value in values:
        if hasattr(type(value.obj), "__next__"):
            taint = taint or members.any_deep(plan.expect(None)) or plan.late_shape
        if ev.store.deferred.strays:
            taint = taint or ev.store.deferred.stray_in(value.obj)
    return taint


def _make_changes(
    ev: Evaluation, call: Call, row: Row, passed: Taint | None, taint: Taint | None
) -> None:
    """`passed` comes from outside the receiver, and `taint` from any input."""
    for value in changed_by(row, call.receiver, call.args, call.keywords):
        is_receiver = value is call.receiver
        cause = passed if is_receiver else taint
        if cause is None:
            if type(value.obj) is list and id(value.obj) in ev.heap.shadows:
                storing.rearranged(ev, value.obj, [], None)
        elif value.obj is UNKNOWN:
            for node in _nodes_of(call, value):
                changes.when_seen(ev, node, functools.partial(_argument_in, ev, row, cause))
        elif row.kind == "write" or (is_a(value.obj, io.IOBase) and "*" in row.changes):
            changes.write(ev, value.obj, cause)
        elif (
            "*" not in row.changes
            or not changes.is_plain(ev, value.obj)
            or (is_receiver and is_a(value.obj, CONTAINERS))
        ):
            changes.change(ev, value.obj, cause)
        elif classes.is_mutable(value.obj):
            changes.watch(ev, value.obj, cause)
    if "outside" in row.changes:
        write_if_in_memory(ev, sys.stdout, taint)
        write_if_in_memory(ev, sys.stderr, taint)


def _argument_in(ev: Evaluation, row: Row, cause: Taint, obj: Any, is_itself: bool) -> None:
    """The call was given `obj` or a part of it. An array's part is a view, and most are copies."""
    is_array = hasattr(type(obj), "__array__") or is_a(obj, (bytearray, memoryview))
    if "*" not in row.changes or (is_array and not row.kind):
        changes.change(ev, obj, cause)


def changed_by(row: Row, receiver: Any, args: Any, keywords: Any) -> list[Any]:
    """The arguments in which the call may leave a trace. They may be values or nodes."""
    if row.kind == "network":
        return []  # what has gone out of the process is out of sight
    also = row.target if row.kind == "write" else row.consumes
    found = calls.changed(row, receiver, args, keywords) + calls.pick(
        also, receiver, args, keywords
    )
    return list({id(each): each for each in found}.values())


def _nodes_of(call: Call, value: Value) -> list[Any]:
    """The expression that an argument was written as."""
    node = call.node
    if not isinstance(node, ast.Call):
        return []
    pairs: list[tuple[Any, Any]] = [(call.receiver, getattr(node.func, "value", None))]
    pairs += zip(call.args, node.args)
    pairs += [(call.keywords.get(each.arg or ""), each.value) for each in node.keywords]
    return [written for given, written in pairs if given is value and written is not None]


def write_if_in_memory(ev: Evaluation, stream: Any, cause: Taint | None) -> None:
    if cause is not None and is_a(stream, io.IOBase):
        if streams.destination(stream)[0] == streams.MEMORY:
            changes.write(ev, stream, cause)

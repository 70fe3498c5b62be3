"""Taint an object that a library changes, where nothing tells which part of it changes."""

from __future__ import annotations

import ast
import collections
import gc
import io
import types
from typing import Any, Callable, Iterator

from heal_guard.effects import calls, classes, streams
from heal_guard.resolve import MISSING, is_a, is_known
from heal_guard.taint import budget
from heal_guard.taint.models.evaluation import Evaluation
from heal_guard.taint.models.program_calls import is_program
from heal_guard.taint.state.attributes import attributes_of
from heal_guard.taint.values import CONTAINERS, Taint, Value

_LARGEST_SNAPSHOT = 1000  # members
_COMPARED = (dict, list, set, collections.deque)


def taint_whole(ev: Evaluation, obj: Any, taint: Taint | None) -> None:
    if taint is not None:
        ev.heap.taint_whole(obj, ev.along(taint, f"changes a {type(obj).__name__}") or taint)


def change(ev: Evaluation, obj: Any, cause: Taint | None) -> None:
    """Taint the object, and what it stands for: `frame.loc` stores into `frame`."""
    if cause is None or not classes.is_mutable(obj):
        return
    taint_whole(ev, obj, cause)
    if is_a(obj, CONTAINERS):
        return
    for held in [*gc.get_referents(obj), *(attributes_of(obj) or {}).values()]:
        if hasattr(type(held), "__setitem__") and not is_a(held, CONTAINERS):
            taint_whole(ev, held, cause)
    watch(ev, obj, cause)


def write(ev: Evaluation, stream: Any, cause: Taint) -> None:
    """What is written to memory can be read back. What has left the process is out of sight."""
    place, innermost = streams.destination(stream)
    if place == streams.MEMORY:
        taint_whole(ev, innermost, cause)
    elif place == streams.NOWHERE and not (is_a(stream, io.IOBase) or is_plain(ev, stream)):
        change(ev, stream, cause)


def is_plain(ev: Evaluation, obj: Any) -> bool:
    """Whether its state is all in containers and attributes, which `watch` can compare."""
    if is_a(obj, _COMPARED):
        return True
    is_record = type(obj).__module__ in ("types", "argparse")
    return attributes_of(obj) is not None and (is_record or ev.program.is_programs_class(type(obj)))


def watch(ev: Evaluation, obj: Any, cause: Taint) -> None:
    """Taint the containers and attributes in `obj` that are different after the step."""
    before: list[tuple[Any, Any]] = []
    pending, seen, room = [obj], {id(obj)}, _LARGEST_SNAPSHOT
    for each in pending:
        holder = each if is_a(each, _COMPARED) else attributes_of(each) or {}
        if len(holder) > room:
            taint_whole(ev, each, cause)
            continue
        room -= len(holder)
        ev.spend(budget.MEMBER * (1 + len(holder)))
        snapshot = _members(holder)
        before.append((holder, snapshot))
        fresh = {id(held): held for held in snapshot.values() if id(held) not in seen}
        seen.update(fresh)
        pending += [held for held in fresh.values() if is_plain(ev, held)]

    def compare() -> None:
        for holder, old in before:
            ev.spend(budget.OBJECT * len(holder))
            new = _members(holder)
            keys = [
                key for key in {**old, **new} if old.get(key, MISSING) is not new.get(key, MISSING)
            ]
            if not is_a(holder, dict):
                taint_whole(ev, holder, cause if keys else None)
                continue
            for key in keys:
                ev.heap.put(holder, key, cause, new.get(key))
                if key not in old or key not in new:
                    ev.heap.taint_presence(holder, key, cause)

    ev.afterwards(compare)


def _members(holder: Any) -> dict[Any, Any]:
    return dict(dict.items(holder) if is_a(holder, dict) else enumerate(holder))


def change_unseen(ev: Evaluation, node: Any, cause: Taint | None) -> None:
    """The same as `change`, for the value of an expression that cannot be seen beforehand."""
    if cause is not None:
        when_seen(ev, node, lambda obj, is_itself: change(ev, obj, cause))


def when_seen(ev: Evaluation, node: Any, act: Callable[[Any, bool], None]) -> None:
    """After the step, act on what `node` was, or else on each object that it may be a part of."""
    quiet = ev.quietly()
    # A loop may have taken its next item by then.
    names = [each for each in ast.walk(node) if type(each) is ast.Name]
    quiet.names = {ev.mangled(each.id): quiet.value(each) for each in names}

    def look() -> None:
        for obj, is_itself in _origins(quiet, node, True):
            act(obj, is_itself)

    ev.afterwards(look)


def _origins(ev: Evaluation, node: Any, is_itself: bool) -> Iterator[tuple[Any, bool]]:
    value = ev.value(node)
    held: list[Value] = ev.members.candidates(value.pick) if value.pick else [value]
    yield from ((each.obj, is_itself) for each in held if is_known(each.obj))
    if all(is_known(each.obj) for each in held) and held:
        return
    for source in _sources(ev, node):
        yield from _origins(ev, source, False)


def _sources(ev: Evaluation, node: Any) -> list[Any]:
    """The expressions whose values that of `node` may be a part or a view of."""
    if isinstance(node, (ast.Attribute, ast.Subscript, ast.Await)):
        return [node.value]
    if not isinstance(node, ast.Call):
        return []
    function = ev.value(node.func).obj
    receiver = node.func.value if isinstance(node.func, ast.Attribute) else None
    if is_program(ev, function.__func__ if is_a(function, types.MethodType) else function):
        return []
    row = calls.effect_of_function(function) if is_known(function) else calls.UNLISTED
    if row is calls.UNLISTED:
        is_method = receiver is not None and not is_a(ev.value(receiver).obj, types.ModuleType)
        return [receiver] if is_method else node.args[:1]
    keywords = {each.arg or "": each.value for each in node.keywords}
    return calls.pick(row.shares, receiver, node.args, keywords)

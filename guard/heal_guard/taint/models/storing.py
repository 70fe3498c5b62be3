"""Plan a store. Other threads may read it at once, so taint is added early and cleared late."""

from __future__ import annotations

import ast
import collections
import gc
import sys
import types
from typing import Any
from weakref import ProxyTypes

from heal_guard.resolve import (
    MISSING,
    UNKNOWN,
    class_attribute,
    is_a,
    is_known,
    peek,
    subscript_key,
)
from heal_guard.taint import budget
from heal_guard.taint.models import protected, reading
from heal_guard.taint.models.changes import change, change_unseen, taint_whole, watch
from heal_guard.taint.models.evaluation import Evaluation
from heal_guard.taint.models.program_calls import invoke, is_program, special
from heal_guard.taint.state.attributes import attributes_of, behind, holder_of
from heal_guard.taint.state.frames import CELL
from heal_guard.taint.state.members import base_of, stored
from heal_guard.taint.values import ATOMS, Draft, Taint, Value, bag, is_same, sequence

DELETED = Value(MISSING)


def assign(ev: Evaluation, target: Any, value: Value) -> None:
    if isinstance(target, ast.Name):
        name(ev, ev.mangled(target.id), value)
    elif isinstance(target, ast.Attribute):
        attribute(ev, target, ev.value(target.value), ev.mangled(target.attr), value)
    elif isinstance(target, ast.Subscript):
        item(ev, target, ev.value(target.value), ev.value(subscript_key(target)), value)
    else:
        parts = [DELETED] * len(target.elts) if value is DELETED else unpack(ev, target, value)
        for each, part in zip(target.elts, parts):
            assign(ev, each.value if isinstance(each, ast.Starred) else each, part)


def unpack(ev: Evaluation, target: Any, value: Value) -> list[Value]:
    count = len(target.elts)
    star = next((n for n, each in enumerate(target.elts) if isinstance(each, ast.Starred)), None)
    members, shape = ev.members.apart(value), ev.members.shape(value)
    ev.at_risk(shape, "value")
    if members is not None and star is None and len(members) == count:
        return members
    if members is not None and star is not None and len(members) >= count - 1:
        tail = len(members) - (count - star - 1)
        after = [each.under(shape) for each in members[tail:]]
        return [*members[:star], sequence(list, members[star:tail], shape), *after]
    if value.pick is not None and star is None and value.taint is None:
        return [reading.item(ev, target, value, Value(n)) for n in range(count)]
    some = ev.members.element(iterated(ev, value)).under(shape)
    return [bag(list, [some], shape) if n == star else some for n in range(count)]


def iterated(ev: Evaluation, source: Value) -> Value:
    """`source`, with the items that the program's generators give while the step runs."""
    obj, plan = source.obj, ev.plan
    if obj is UNKNOWN or type(obj) in ATOMS or base_of(obj, "__iter__"):
        return source
    if ev.store.deferred.strays:
        source = source.under(ev.store.deferred.stray_in(obj))
    late, own = plan.expect(None), ev.members.element(source)
    shape = ev.members.shape(source) or plan.late_shape
    # Anything but a generator may make something new of what it is given.
    is_direct = "generator" in type(obj).__name__ or special(ev, obj, "__iter__")
    made = None if is_direct or ev.members.is_window(obj) else ev.members.any_deep([source, *late])
    if made is not None and not ev.is_quiet and type(obj).__module__ == "itertools":
        # They remember their items, and those of a `tee` share that memory.
        for each in [obj, *gc.get_referents(obj)]:
            taint_whole(ev, each, made if type(each).__module__ == "itertools" else None)
    return bag(None, [own, Value(taint=made, pick=(bag(None, late), False))], shape).under(
        source.taint
    )


def name(ev: Evaluation, variable: str, value: Value) -> None:
    state, control = ev.state, ev.control
    if control is state.inherited and state.unit.code.co_name == "<module>":
        control = None  # a module defines the same things whatever made the program import it
    old = state.read(variable)
    if ev.is_quiet or not (old.taint or control or ev.members.is_marked(value)):
        return
    may_clear, home = ev.is_certain, state.unit.homes.get(variable)
    early = None if ev.is_ahead or old.taint else value.taint or control
    if early is not None and home is None and state.unit.is_function:
        ev.heap.put(state.frame.f_globals, variable, early)
    elif early is not None and home is CELL and is_known(value.obj):
        ev.heap.fill_cell((state.unit.path, variable), value.obj, early)

    def store() -> None:
        new = state.read(variable).obj
        if early is not None and home is CELL and is_known(value.obj):
            ev.heap.empty_cell((state.unit.path, variable), value.obj)
        taint = control if value is DELETED else ev.members.settle(value, new) or control
        if taint is not None or (may_clear and _has_run(ev, value, old.obj, new)):
            state.write(variable, ev.along(taint, f"goes into `{variable}`"), old, new)

    ev.afterwards(store)


def _has_run(ev: Evaluation, value: Value, old: Any, new: Any) -> bool:
    """Inside a `try` or a `with`, the frame may have moved on because the step raised."""
    if ev.plan.is_adding_only:
        return False
    step = ev.plan.step
    return (
        step.kind == "item"
        or not step.may_be_cut_short
        or new is not old
        or is_same(value.obj, new)
    )


def attribute(
    ev: Evaluation, node: Any, owner: Value, name: str, value: Value, is_raw: bool = False
) -> None:
    obj = behind(owner.obj) if type(owner.obj) in ProxyTypes else owner.obj
    if ev.is_quiet:
        return
    if obj is UNKNOWN:
        _into_unseen(ev, node, [owner, value])
        return
    on_class = class_attribute(type(obj), name)
    if not is_raw and _by_the_program(ev, node, owner, name, value, on_class):
        return
    protected.on_store(ev, node, owner, Value(name), value)
    cause = ev.control or owner.taint
    holder, own = holder_of(obj, name), attributes_of(obj)
    is_hooked = is_a(class_attribute(type(obj), "__setattr__"), types.FunctionType)
    if is_hooked and own is not None and name in own and not is_raw:
        _set_field(ev, obj, own, cause or ev.members.deep(value))
    elif (is_hooked or is_a(on_class, property)) and not is_raw:
        change(ev, obj, cause or ev.members.deep(value))  # a library keeps it where it likes

    def current() -> Any:
        return own.get(name, MISSING) if holder is own else peek(obj, name)

    _member(ev, holder, name, value, cause, current, f"goes into `.{name}`")


def _set_field(ev: Evaluation, obj: Any, own: Any, cause: Taint | None) -> None:
    """A library's `__setattr__` may change other attributes too, or replace their dictionary."""
    if cause is not None:
        watch(ev, obj, cause)

    def carry_over() -> None:
        shadow, new = ev.heap.shadows.get(id(own)), attributes_of(obj)
        for name, taint in list(shadow.items.items()) if shadow and new is not own else ():
            ev.heap.put(new, name, taint)

    ev.plan.last.append(carry_over)


def _by_the_program(
    ev: Evaluation, node: Any, owner: Value, name: str, value: Value, on_class: Any
) -> bool:
    args = [] if value is DELETED else [value]
    hook = special(ev, owner.obj, "__setattr__" if args else "__delattr__")
    setter = (on_class.fset if args else on_class.fdel) if is_a(on_class, property) else None
    put = special(ev, on_class, "__set__" if args else "__delete__")
    if hook is not None:
        invoke(ev, node, hook, owner, Value(name), *args)
    elif is_program(ev, setter):
        invoke(ev, node, setter, owner, *args)
    elif put is not None:
        invoke(ev, node, put, Value(on_class), owner, *args)
    else:
        return False
    return True


def item(
    ev: Evaluation, node: Any, owner: Value, key: Value, value: Value, is_raw: bool = False
) -> None:
    obj, method = owner.obj, "__delitem__" if value is DELETED else "__setitem__"
    args = [key] if value is DELETED else [key, value]
    if ev.is_quiet:
        return
    hook = None if is_raw else special(ev, obj, method)
    if hook is not None:
        invoke(ev, node, hook, owner, *args)
        return
    base = (dict if is_a(obj, dict) else list) if is_raw else base_of(obj, method)
    if base is None:
        if ev.modelled(node, owner, method, *args) is not None:
            return
        call = ev.new_call(node, UNKNOWN, method, None)
        call.receiver, call.args = owner, args
        ev.plan.calls.append(call)
    protected.on_store(ev, node, owner, key, value)
    cause, choice = ev.control or owner.taint, ev.members.deep(key)
    if obj is UNKNOWN:
        _into_unseen(ev, node, [owner, *args])
    elif base is None or choice is not None:
        change(ev, obj, choice or cause or ev.members.deep(value))
    elif base is dict:
        _dict_item(ev, obj, key.obj, value, cause)
    elif value is DELETED or base is not list or not is_a(key.obj, int):
        news = [] if value is DELETED else [value]
        rearranged(
            ev, obj, [ev.members.element(v) if reading.is_slice(key) else v for v in news], cause
        )
    else:
        index = key.obj + len(obj) * (key.obj < 0)
        cause = cause or (ev.members.shape(owner) if key.obj < 0 else None)
        _member(ev, obj, index, value, cause, lambda: stored(obj, index), "goes into a list")


def _dict_item(ev: Evaluation, obj: Any, key: Any, value: Value, cause: Taint | None) -> None:
    if key is UNKNOWN or not reading.is_hashable(key):
        somewhere(ev, obj, value, cause)
        return
    is_there = stored(obj, key) is not MISSING
    if cause is not None and is_there == (value is DELETED):
        ev.heap.taint_presence(obj, key, cause)
    elif cause is None and value is DELETED and ev.is_certain and id(obj) in ev.heap.shadows:
        ev.plan.last.append(lambda: ev.heap.clear_presence(obj, key))
    text = (
        f"goes into the item {key!r:.40}" if type(key) in (str, int) else "goes into a dictionary"
    )
    _member(ev, obj, key, value, cause, lambda: stored(obj, key), text)


def _member(
    ev: Evaluation,
    holder: Any,
    key: Any,
    value: Value,
    cause: Taint | None,
    current: Any,
    text: str,
) -> None:
    heap = ev.heap
    is_marked = cause is not None or ev.members.is_marked(value)
    if not (is_marked or id(holder) in heap.shadows):
        return
    old, may_clear = current(), ev.is_certain
    if is_marked and not ev.is_ahead:
        early = cause or value.taint or (value.draft and ev.members.deep(value))
        if early:
            heap.put(holder, key, ev.along(early, text), value.obj)

    def store() -> None:
        new = current()
        taint = cause if value is DELETED else ev.members.settle(value, new) or cause
        if taint is not None or (may_clear and _has_run(ev, value, old, new)):
            heap.put(holder, key, ev.along(taint, text), new)

    ev.afterwards(store)


def somewhere(ev: Evaluation, obj: Any, value: Value, cause: Taint | None) -> None:
    """`value` goes into a dictionary under a key that is clean, and not known."""
    if cause is None and not ev.members.is_marked(value):
        return
    size = ev.size_before(obj)[0]

    def store() -> None:
        if len(obj) == size + 1 and sys.version_info >= (3, 8):
            key = next(reversed(dict.keys(obj)))
            taint = ev.members.settle(value, stored(obj, key)) or cause
            ev.heap.put(obj, key, ev.along(taint, "goes into a dictionary"), stored(obj, key))
        else:
            ev.members.furnish(Draft(dict, others=[value.under(cause)]), obj)
        if cause is not None:
            ev.heap.taint_shape(obj, cause)

    ev.afterwards(store)


def rearranged(ev: Evaluation, obj: Any, added: list[Value], cause: Taint | None) -> None:
    """The members of a list, deque or set may move or go, and `added` may come in anywhere."""
    heap = ev.heap
    shadow = heap.shadows.get(id(obj))
    if shadow is not None:
        ev.spend(budget.MEMBER * len(shadow.items))
        for index, taint in list(shadow.items.items()):
            shadow.loose[id(stored(obj, index))] = stored(obj, index), taint
        shadow.items, shadow.index, shadow.since = {}, None, 0
    if cause is not None:
        heap.taint_shape(obj, ev.along(cause, "decides what a container holds") or cause)
    added = [each.under(cause) for each in added if cause or ev.members.is_marked(each)]
    if not added:
        return
    shadow = heap.shadow(obj)
    before = {id(each) for each in obj} if len(obj) < 64 else set()

    def place() -> None:
        ev.spend(budget.MEMBER * len(obj))
        for member in list(obj):
            if id(member) not in before or any(is_same(each.obj, member) for each in added):
                taint = next(filter(None, (ev.members.if_it_is(e, member) for e in added)), None)
                if taint is not None:
                    heap.shadow(obj).loose[id(member)] = member, taint

    if all(
        each.obj is not UNKNOWN and type(each.obj) not in (int, float, str, bytes) for each in added
    ):
        shadow.loose.update({id(each.obj): (each.obj, each.taint) for each in added if each.taint})
    else:
        ev.afterwards(place)


def appended(ev: Evaluation, obj: Any, value: Value, cause: Taint | None, is_left: bool) -> None:
    """One member goes onto an end of a list or a deque."""
    heap, (size, is_again) = ev.heap, ev.size_before(obj)
    if cause is not None:
        heap.taint_shape(obj, ev.along(cause, "decides what a list holds") or cause, size)
    if getattr(obj, "maxlen", None) == size:
        forget_departed(ev, obj)
    if not (cause or ev.members.is_marked(value)):
        return
    is_deque, text = is_a(obj, collections.deque), "goes into a list"
    is_held = is_deque and not ev.is_ahead
    if is_held:
        hold_back(ev, obj, value.under(cause))
    elif not is_deque and not ev.is_ahead and (cause or value.taint):
        heap.put(obj, size, ev.along(cause or value.taint, text), value.obj)
    if (ev.repeats or is_again) and not is_deque:
        added = Draft(list, others=[value.under(cause)])
        ev.afterwards(lambda: ev.members.furnish(added, obj, start=size))
        return

    def store() -> None:
        index = (0 if is_left else len(obj) - 1) if is_deque else size
        member = stored(obj, index)
        if member is MISSING:
            return
        taint = ev.along(ev.members.settle(value, member) or cause, text)
        if not is_deque:
            heap.put(obj, index, taint, member)
            return
        shadow = heap.shadow(obj)
        is_still_there = len(obj) >= min(size + 1, obj.maxlen or size + 1)
        if is_held and shadow.draft is not None and is_still_there and not ev.repeats:
            del shadow.draft.others[-1:]
            shadow.draft = shadow.draft if shadow.draft.others else None
        if taint is not None:
            shadow.loose[id(member)] = member, taint

    ev.afterwards(store)


def hold_back(ev: Evaluation, obj: Any, value: Value) -> None:
    """Another thread may take `value` out of `obj` before we have seen it there."""
    shadow = ev.heap.shadow(obj)
    shadow.draft = shadow.draft or Draft(None, others=[])
    shadow.draft.others.append(value)
    if len(shadow.draft.others) > 256:
        shadow.every = shadow.every or ev.members.deep(shadow.draft.others.pop(0))


def _into_unseen(ev: Evaluation, node: Any, inputs: list[Value]) -> None:
    """A store into an object that cannot be seen beforehand, by `node` or by `setattr`."""
    cause = ev.control or ev.members.any_deep(inputs)
    for owner in node.args[:1] if isinstance(node, ast.Call) else [getattr(node, "value", node)]:
        change_unseen(ev, owner, cause)


def forget_departed(ev: Evaluation, obj: Any) -> None:
    """Forget members that have gone, lest an equal value that comes later be taken for one."""

    def prune() -> None:
        shadow = ev.heap.shadows.get(id(obj))
        if shadow is not None and shadow.loose and len(obj) <= 64:
            held = set(map(id, obj))
            shadow.loose = {key: entry for key, entry in shadow.loose.items() if key in held}
            ev.heap.tidy(shadow)

    if id(obj) in ev.heap.shadows:
        ev.plan.last.append(prune)


def advanced(ev: Evaluation, values: list[Value], cause: Taint | None) -> None:
    """This taint decides how far these iterators are run, and so what they give next."""
    for value in values if not ev.is_quiet else ():
        if (
            cause is not None
            and hasattr(type(value.obj), "__next__")
            and not hasattr(type(value.obj), "write")
        ):
            ev.heap.taint_shape(value.obj, cause)

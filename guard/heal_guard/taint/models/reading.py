"""Read an attribute or an item, with the taint of its location."""

from __future__ import annotations

import ast
import collections
import types
from typing import Any, Callable
from weakref import ProxyTypes

from heal_guard.resolve import MISSING, UNKNOWN, bases, class_attribute, is_a, is_known, peek
from heal_guard.taint.models.evaluation import Evaluation
from heal_guard.taint.models.program_calls import invoke, is_program, special
from heal_guard.taint.state.attributes import attributes_of, behind
from heal_guard.taint.state.heap import Heap
from heal_guard.taint.state.members import base_of, stored
from heal_guard.taint.values import ATOMS, SEQUENCES, Draft, Taint, Value, bag, one_of, sequence


def attribute(ev: Evaluation, node: ast.AST, owner: Value, name: str) -> Value:
    obj = owner.obj
    if obj is UNKNOWN:
        return _planned_attribute(ev, node, owner, name)
    kind = type(obj)
    if kind in ProxyTypes:
        return attribute(ev, node, Value(behind(obj), owner.taint), name)
    if kind is super:
        return _inherited(ev, node, owner, name)
    own = None if kind in ATOMS or issubclass(kind, type) else attributes_of(obj)
    on_class = MISSING if kind is types.ModuleType else class_attribute(kind, name)
    if own is not None and name in own and type(on_class) is not property:
        found = own[name]
    else:
        getter = _getter(on_class)
        if is_program(ev, getter):
            return _computed(ev, node, owner, name, on_class, getter)
        if issubclass(kind, tuple) and name in _fields(kind):
            return item(ev, node, owner, Value(_fields(kind).index(name)), is_raw=True)
        found = own if name == "__dict__" and own is not None else peek(obj, name)
    taint = owner.taint or (ev.heap.shadows and location(ev.heap, obj, own, name, found)) or None
    if found is UNKNOWN:
        return _hooked(ev, node, owner, name, on_class).under(taint)
    ev.at_risk(owner.taint, "attribute")
    value = Value(UNKNOWN if found is MISSING else found, taint)
    value.is_copy = owner.is_copy
    return ev.noted(value)


def location(heap: Heap, obj: Any, own: Any, name: str, found: Any) -> Taint | None:
    """The taint of where an attribute is kept, or would be."""
    shadow = heap.shadows.get(id(obj))
    taint = (
        shadow.whole or (None if is_a(obj, dict) else shadow.items.get(name)) if shadow else None
    )
    if taint is None and own is not None:
        taint = heap.item(own, name, found)
        if name in own:
            return taint
    for kind in bases(obj if is_a(obj, type) else type(obj)):
        taint = taint or heap.item(kind, name)
        if name in vars(kind):
            break
    return taint


def _getter(descriptor: Any) -> Any:
    if is_a(descriptor, property):
        return descriptor.fget
    return peek(descriptor, "func") if type(descriptor).__name__ == "cached_property" else None


def _computed(
    ev: Evaluation, node: ast.AST, owner: Value, name: str, descriptor: Any, getter: Any
) -> Value:
    value, own = invoke(ev, node, getter, owner), attributes_of(owner.obj)
    if not is_a(descriptor, property) and value.taint is not None and own is not None:
        ev.heap.put(own, name, value.taint)  # where the result is cached
    return value


def _hooked(ev: Evaluation, node: ast.AST, owner: Value, name: str, on_class: Any) -> Value:
    get = special(ev, on_class, "__get__")
    if get is not None:
        return invoke(ev, node, get, Value(on_class), owner, Value(type(owner.obj)))
    hook = special(ev, owner.obj, "__getattribute__") or special(ev, owner.obj, "__getattr__")
    if hook is not None:
        return invoke(ev, node, hook, owner, Value(name))
    return Value(taint=ev.members.deep(owner))


def _inherited(ev: Evaluation, node: ast.AST, owner: Value, name: str) -> Value:
    instance, after = owner.obj.__self__, owner.obj.__thisclass__
    order = bases(owner.obj.__self_class__)
    later = (vars(kind) for kind in order[order.index(after) + 1 :])
    found = next((members[name] for members in later if name in members), MISSING)
    if is_program(ev, _getter(found)):
        return invoke(ev, node, _getter(found), Value(instance, owner.taint))
    if is_a(found, property) or special(ev, found, "__get__"):
        return Value(taint=ev.members.deep(Value(instance, owner.taint)))
    return Value(getattr(owner.obj, name, UNKNOWN), owner.taint)


def _planned_attribute(ev: Evaluation, node: ast.AST, owner: Value, name: str) -> Value:
    draft = owner.draft
    if draft is not None and draft.kind is not None:
        key = _fields(draft.kind).index(name) if name in _fields(draft.kind) else name
        if draft.kind is not dict and key in draft.parts:
            return draft.parts[key].under(owner.taint)
    if owner.pick is not None and owner.taint is None:
        return _of_each(ev, owner, lambda quiet, each: attribute(quiet, node, each, name))
    return Value(taint=ev.members.deep(owner))


def _of_each(ev: Evaluation, owner: Value, read: Callable[[Evaluation, Value], Value]) -> Value:
    assert owner.pick is not None
    quiet = ev.quietly()
    return one_of([read(quiet, each) for each in ev.members.candidates(owner.pick)])


def _fields(kind: Any) -> tuple[str, ...]:
    fields = class_attribute(kind, "_fields") if issubclass(kind, tuple) else ()
    return fields if type(fields) is tuple else ()


def item(ev: Evaluation, node: ast.AST, owner: Value, key: Value, is_raw: bool = False) -> Value:
    obj, members = owner.obj, ev.members
    getter = None if is_raw else special(ev, obj, "__getitem__")
    if getter is not None:
        return invoke(ev, node, getter, owner, key)
    choice = owner.taint or members.deep(key)
    ev.at_risk(choice or members.shape(owner), "lookup")
    if type(obj) in ATOMS:
        return Value(_peek_atom(obj, key.obj), choice)
    if owner.pick is not None and choice is None:
        return _of_each(ev, owner, lambda quiet, each: item(quiet, node, each, key))
    base = owner.draft.kind if owner.draft else base_of(obj, "__getitem__")
    if is_raw and base is None:
        base = next((each for each in (dict, *SEQUENCES) if is_a(obj, each)), None)
    if base is None or not issubclass(base, (dict, *SEQUENCES)):
        return ev.modelled(node, owner, "__getitem__", key) or _library_item(ev, node, owner, key)
    if is_slice(key):
        return _sliced(ev, owner, key, base).under(choice)
    if key.obj is UNKNOWN or not is_hashable(key.obj):
        return members.element(owner, True).under(choice or members.shape(owner))
    if owner.draft is not None:
        return _planned_item(ev, owner, owner.draft, key.obj).under(choice)
    return ev.noted(_real_item(ev, node, owner, key, base).under(choice))


def _real_item(ev: Evaluation, node: ast.AST, owner: Value, key: Value, base: Any) -> Value:
    obj, index = owner.obj, key.obj
    if base is not dict:
        if not is_a(index, int):
            return ev.members.element(owner).under(ev.members.shape(owner))
        if index < 0:
            return ev.members.at(obj, index + len(obj)).under(ev.members.shape(owner))
        index = int(index)
    value = ev.members.at(obj, index)
    value.is_copy = owner.is_copy
    if value.obj is UNKNOWN and base is dict:
        missing = special(ev, obj, "__missing__")
        if missing is not None:
            return invoke(ev, node, missing, owner, key)
        if is_a(obj, collections.defaultdict) and not ev.is_ahead:
            cause = ev.control or ev.members.deep(key)
            if cause is not None:  # it grows when it is read
                ev.heap.taint_shape(obj, cause)
    return value


def _planned_item(ev: Evaluation, owner: Value, draft: Draft, key: Any) -> Value:
    if draft.kind is not dict and type(key) is int and key < 0 and draft.is_whole:
        key += len(draft.parts)
    if key in draft.parts and (draft.kind is not dict or not draft.others):
        return draft.parts[key].under(draft.shape if draft.kind is not dict else None)
    return ev.members.element(owner, True).under(draft.shape)


def _library_item(ev: Evaluation, node: ast.AST, owner: Value, key: Value) -> Value:
    if not ev.is_quiet:
        call = ev.new_call(node, UNKNOWN, "__getitem__", None)
        call.receiver, call.args = owner, [key]
        ev.plan.calls.append(call)
    return Value(taint=ev.members.deep(owner) or ev.members.deep(key))


def _sliced(ev: Evaluation, owner: Value, key: Value, base: Any) -> Value:
    members, shape = ev.members.apart(owner), ev.members.shape(owner)
    if members is None or key.obj is UNKNOWN:
        return bag(base, [ev.members.element(owner)], shape)
    return sequence(base, members[key.obj], shape)


def entry(ev: Evaluation, node: ast.AST, mapping: Value, key: Any) -> Value:
    """A dictionary's member, which may not be there, with the taint of whether it is."""
    there = presence(ev, mapping, Value(key)).taint
    draft = mapping.draft
    if draft is not None and draft.is_whole and key not in draft.parts:
        return Value(taint=there)
    return item(ev.quietly(), node, mapping, Value(key), is_raw=True).under(there)


def is_dict(value: Value) -> bool:
    return (value.draft.kind if value.draft else type(value.obj)) is dict


def is_slice(key: Value) -> bool:
    return type(key.obj) is slice or (key.draft is not None and key.draft.kind is slice)


def is_hashable(key: Any) -> bool:
    if type(key) in ATOMS:
        return True
    try:
        hash(key)
    except Exception:
        return False
    return True


def _peek_atom(obj: Any, key: Any) -> Any:
    if type(key) not in (int, slice):
        return UNKNOWN
    try:
        return obj[key]
    except Exception:
        return UNKNOWN


def presence(ev: Evaluation, owner: Value, key: Value) -> Value:
    """`key in owner`"""
    members, obj = ev.members, owner.obj
    choice = owner.taint or members.deep(key)
    if base_of(obj, "__contains__") is dict and is_known(key.obj) and is_hashable(key.obj):
        shadow = ev.heap.shadows.get(id(obj))
        taint = shadow.whole or shadow.present.get(key.obj) if shadow else None
        if shadow and shadow.shape and not shadow.present:
            taint = taint or shadow.shape
        return Value(stored(obj, key.obj) is not MISSING, choice or taint)
    modelled = ev.modelled(ast.Pass(), owner, "__contains__", key)
    if modelled is not None:
        return modelled
    has_keys = is_a(obj, dict) or is_dict(owner)
    return Value(taint=choice or (members.shape(owner) if has_keys else members.deep(owner)))

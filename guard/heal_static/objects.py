"""Attributes and items of abstract values."""

from collections.abc import Callable

from heal_guard.resolve import UNKNOWN
from heal_static.machine import Machine
from heal_static.snapshot import Thing
from heal_static.state import ANY, OPAQUE, PLAIN, State, Value, either, join_all, possibly

# Calls a function of the program's, for a property or a special method.
Invoke = Callable[[Value, list[Value]], Value]
CONTAINERS = ("sequence", "set", "dict")


def container(state: State, kind: str, members: dict[str, Value]) -> Value:
    return state.make(Thing(kind=kind, is_whole=ANY not in members), members)  # type: ignore[arg-type]


def instance(state: State, package: str, name: str, place: str = "") -> Value:
    """An object of a library's class."""
    kind = state.make(Thing(kind="class", callee=(package, "__init__", [(package, name)])))
    return state.make(Thing(kind="object", of_class=kind.only, place=place))


def on_class(state: State, kind: int | None, name: str, after: int | None = None) -> Value | None:
    order = state.things[kind].bases if kind else []
    order = order[order.index(after) + 1 :] if after in order else order
    return next(filter(None, (state.read(base, name) for base in order)), None)


def special(state: State, value: Value, name: str) -> Value | None:
    """The program's own special method."""
    found = [on_class(state, state.things[each].of_class, name) for each in value.things]
    return join_all(filter(None, found)) if any(found) else None


def attribute(machine: Machine, owner: Value, name: str, invoke: Invoke) -> Value:
    found = [_of_thing(machine, number, owner, name, invoke) for number in owner.things]
    return join_all(found, OPAQUE).under(owner.taint)


def _of_thing(machine: Machine, number: int, owner: Value, name: str, invoke: Invoke) -> Value:
    state = machine.state
    thing, this = state.things[number], Value(frozenset([number]), taint=owner.taint)
    if thing.kind == "module":
        found = state.read(number, name)
        submodule = machine.modules.get(f"{thing.dotted}.{name}")
        if found or submodule or thing.is_in_scope:
            return found or (state.of(submodule) if submodule else OPAQUE)
        return named(state, f"{thing.dotted}.{name}")
    if thing.kind == "library" and thing.callee is None:
        return named(state, f"{thing.dotted}.{name}")
    own = state.read(number, name) if thing.kind == "object" else None
    shared = on_class(state, number if thing.kind == "class" else thing.of_class, name)
    if own is not None or shared is None:
        return own or _of_library(machine, thing, this, name)
    return bound(state, shared, this, invoke)


def bound(state: State, member: Value, this: Value, invoke: Invoke) -> Value:
    """A class's member, as it is got through `this`."""
    thing = state.things[member.only or 0]
    owner = state.things[this.only or 0]
    function = state.of(thing.function) if thing.function else OPAQUE
    if thing.kind == "property" and owner.kind != "class":
        return invoke(function, [this]).under(member.taint)
    if thing.kind == "method" and thing.receiver is None:
        kind = this.only if owner.kind == "class" else owner.of_class
        if thing.dotted == "staticmethod":
            return function
        return state.make(Thing(kind="method", function=thing.function, receiver=kind))
    if (
        thing.kind == "function" or (thing.kind == "library" and thing.function)
    ) and owner.kind != "class":
        return state.make(Thing(kind="method", function=member.only, receiver=this.only)).under(
            member.taint
        )
    return member


def _of_library(machine: Machine, thing: Thing, this: Value, name: str) -> Value:
    state = machine.state
    if thing.is_in_scope and special(state, this, "__getattr__"):
        return machine.lose_sight(f"`.{name}` is computed", this)
    kind = state.things[thing.of_class or 0]
    is_path = kind.callee is not None and kind.callee[0] == "pathlib" and name == "parent"
    return this if is_path else Value(taint=possibly(state.deep(this)))


def named(state: State, dotted: str) -> Value:
    """Part of a library that is not loaded, or that the snapshot left out."""
    return state.make(Thing(kind="library", dotted=dotted))


def set_attribute(machine: Machine, owner: Value, name: str, value: Value) -> None:
    state = machine.state
    for number in owner.things:
        thing = state.things[number]
        shared = on_class(state, thing.of_class, name)
        is_property = shared and any(
            state.things[each].kind == "property" for each in shared.things
        )
        if is_property or on_class(state, thing.of_class, "__setattr__"):
            machine.touch(owner, machine.lose_sight(f"setting `.{name}` runs code", value).taint)
        machine.store(
            number, name, value.under(owner.taint), f"goes into `.{name}`", owner.only is None
        )


def key_of(state: State, number: int, key: Value) -> str | None:
    thing, index = state.things[number], key.constant
    if index is UNKNOWN or thing.kind not in ("dict", "sequence"):
        return None
    if thing.kind == "dict":
        return repr(index)
    if type(index) is not int or ANY in state.store.get(number, {}):
        return None
    size = len(list(state.members(number)))
    return str(index) if index >= 0 else str(index + size) if thing.is_whole else None


def item(machine: Machine, owner: Value, key: Value) -> Value:
    state, found = machine.state, []
    for number in owner.things:
        place = key_of(state, number, key)
        exact = None if place is None else state.read(number, place)
        found.append(exact or state.element(Value(frozenset([number]))))
    return join_all(found, PLAIN).under(either(owner.taint, state.deep(key)))


def set_item(machine: Machine, owner: Value, key: Value, value: Value) -> None:
    state = machine.state
    machine.touch(owner, state.deep(key))
    for number in owner.things:
        place = key_of(state, number, key)
        if place is None or state.held(number, place) is None:
            machine.touch(Value(frozenset([number])), state.control)
        text = f"goes into the item {place}" if place else "goes into a container"
        machine.store(
            number,
            place or ANY,
            value.under(owner.taint),
            text,
            place is None or owner.only is None,
        )

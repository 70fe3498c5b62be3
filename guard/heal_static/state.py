"""The abstract state: what each location may hold, over the snapshot of what it holds now."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, NamedTuple

from heal_guard.effects import streams
from heal_guard.effects.lookup import Callee
from heal_guard.resolve import UNKNOWN
from heal_static.snapshot import Kind, Thing

ANY, SHAPE = "*", "#"  # the keys of members whose place is not known, and of the object as a whole
CONTAINERS = ("sequence", "set", "dict", "data")
CODE = ("module", "class", "function", "library")
_LONGEST_TRAIL = 24
# Their objects are values or stand for something outside: they hold none of the program's state.
_SEALED_PACKAGES = ("os", "pathlib", "re", "socket", "sqlite3")
_PLAIN_BASES = ("abc.ABC", "typing.Generic", "builtins.Exception", "builtins.BaseException")


class Mark(NamedTuple):
    path: str
    line: int
    text: str


@dataclass(frozen=True)
class Taint:
    trail: tuple[Mark, ...]
    is_definite: bool

    def then(self, mark: Mark) -> "Taint":
        if mark in self.trail or mark[:2] == self.trail[-1][:2]:
            return self
        return Taint((*self.trail[: _LONGEST_TRAIL - 1], mark), self.is_definite)


def possibly(taint: Taint | None) -> Taint | None:
    return Taint(taint.trail, False) if taint and taint.is_definite else taint


def either(*taints: Taint | None) -> Taint | None:
    """For a value that is made from all of these."""
    found = [each for each in taints if each]
    return next((each for each in found if each.is_definite), found[0] if found else None)


@dataclass(frozen=True)
class Value:
    """With no `things` it is an atom. Thing 0 is an object of which nothing is known."""

    things: frozenset[int] = frozenset([0])
    constant: Any = UNKNOWN
    taint: Taint | None = None

    def under(self, taint: Taint | None) -> "Value":
        return replace(self, taint=either(self.taint, taint)) if taint else self

    def blurred(self) -> "Value":
        return Value(self.things, UNKNOWN, possibly(self.taint))

    @property
    def only(self) -> int | None:
        return next(iter(self.things)) or None if len(self.things) == 1 else None


OPAQUE, PLAIN = Value(), Value(frozenset())


def one(number: int, taint: Taint | None = None) -> Value:
    return Value(frozenset([number]), taint=taint)


def constant(value: Any, taint: Taint | None = None) -> Value:
    return Value(frozenset(), value, taint)


def join(first: Value, second: Value) -> Value:
    """For a value that is one or the other."""
    if first is second:
        return first
    is_same = type(first.constant) is type(second.constant) and first.constant == second.constant
    is_definite = all(each.taint and each.taint.is_definite for each in (first, second))
    taint = first.taint or second.taint
    return Value(
        first.things | second.things,
        first.constant if is_same else UNKNOWN,
        taint if is_definite else possibly(taint),
    )


def join_all(values: Iterable[Value], default: Value = OPAQUE) -> Value:
    listed = list(values)
    return reduce(join, listed) if listed else default


@dataclass
class State:
    things: list[Thing]  # shared by all states; what the program will make is appended
    live: int  # how many of them exist already
    store: dict[int, dict[str, Value]] = field(default_factory=dict)
    control: Taint | None = None
    is_certain: bool = True  # the program does come here, unless something raises
    has_spread: bool = False  # there is taint that code could find without being given it
    # Taint that has gone into an object. Whatever we cannot see into may hold that object.
    leaked: Taint | None = None
    stale: int = 0  # code that we did not follow may have changed the things below this
    unsettled: int = 0  # or less likely may: enough to doubt their values, and not their taint

    def copy(self) -> "State":
        return replace(self, store=dict(self.store))

    def make(self, thing: Thing, members: dict[str, Value] | None = None) -> Value:
        self.things.append(thing)
        if members:
            self.store[len(self.things) - 1] = members
        return one(len(self.things) - 1)

    def container(self, kind: Kind, members: dict[str, Value]) -> Value:
        return self.make(Thing(kind=kind, is_whole=ANY not in members), members)

    def bag(self, *members: Value) -> Value:
        """A sequence of any number of these, in any order."""
        return self.container("sequence", {ANY: join_all(members, PLAIN).blurred()})

    def thing(self, value: Value) -> Thing:
        return self.things[value.only or 0]

    def class_of(self, thing: Thing) -> Callee | None:
        callee = self.things[thing.of_class or 0].callee
        return callee and Callee(*callee)

    def is_sealed(self, thing: Thing) -> bool:
        if thing.place in (streams.FILE, streams.SOCKET, streams.CONSOLE):
            return True
        kind = self.class_of(thing)
        return kind is not None and kind.package in _SEALED_PACKAGES

    def is_foreign(self, thing: Thing) -> bool:
        """Whether it is an object whose state a library keeps, as an array's or a mapped row's."""
        if thing.kind != "object" or self.is_sealed(thing):
            return thing.kind == "unknown"
        if not thing.is_in_scope:
            return not thing.is_whole
        bases = (self.things[each] for each in self.things[thing.of_class or 0].bases)
        return any(not (each.is_in_scope or each.dotted in _PLAIN_BASES) for each in bases)

    def is_murky(self, number: int) -> bool:
        """Whether it may hold objects that we know nothing of."""
        thing = self.things[number]
        is_described = thing.kind in CONTAINERS or (thing.kind == "object" and thing.is_in_scope)
        is_cut = is_described and not thing.is_whole and number < self.live
        return is_cut or self.is_foreign(thing)

    def of(self, number: int) -> Value:
        thing = self.things[number]
        if thing.kind == "atom":
            return constant(thing.value if thing.is_whole else UNKNOWN)
        return OPAQUE if thing.kind == "unknown" else one(number)

    def held(self, owner: int, key: str) -> Value | None:
        value = self.store.get(owner, {}).get(key)
        number = self.things[owner].members.get(key)
        return value or (None if number is None else self.of(number))

    def read(self, owner: int, key: str) -> Value | None:
        """A member of an object, which code other than the frame's own may reach."""
        value, own = self.held(owner, key), self.store.get(owner, {})
        if ANY in own:
            value = join(value, own[ANY]) if value else own[ANY].blurred()
        if self.things[owner].kind == "module" and not self.things[owner].is_in_scope:
            return value  # a library's functions and constants stay as they are
        if value is not None and owner < self.stale:
            value = value.blurred()
        elif value is not None and owner < self.unsettled:
            value = replace(value, constant=UNKNOWN)
        return (value or OPAQUE).under(possibly(own[SHAPE].taint)) if SHAPE in own else value

    def write(self, owner: int, key: str, value: Value, is_weak: bool = False) -> None:
        old = self.held(owner, key) if is_weak else None
        value = join(old, value) if old else value.blurred() if is_weak else value
        self.store[owner] = {**self.store.get(owner, {}), key: value}

    def members(self, owner: int) -> Iterator[Value]:
        thing, own = self.things[owner], self.store.get(owner, {})
        yield from (each for key, each in own.items() if key != SHAPE)
        yield from (self.of(number) for key, number in thing.members.items() if key not in own)

    def element(self, value: Value) -> Value:
        """Some member of a container."""
        found: list[Value] = []
        for number in value.things:
            if self.things[number].kind in CONTAINERS:
                found += self.members(number)
                found += [Value(taint=self.leaked)] if self.is_murky(number) else []
            else:
                found.append(Value(taint=self.deep(one(number))))
        return join_all(found, PLAIN).blurred().under(self.shape(value))

    def shape(self, value: Value) -> Taint | None:
        own = (self.store.get(number, {}).get(SHAPE) for number in value.things)
        return either(value.taint, *(possibly(each.taint) for each in own if each))

    def deep(self, *values: Value) -> Taint | None:
        """The taint in all that they hold: definite if a chain of sure members leads to it."""
        found, seen = either(*(each.taint for each in values)), set()
        pending = [(number, len(each.things) == 1) for each in values for number in each.things]
        while pending and not (found and found.is_definite):
            number, is_sure = pending.pop()
            is_clean = number < self.live and self.leaked is None
            if is_clean or number in seen or self.things[number].kind in CODE:
                continue
            seen.add(number)
            own = self.store.get(number, {})
            is_sure = is_sure and ANY not in own and number >= self.stale
            for member in [*self.members(number), *filter(None, [own.get(SHAPE)])]:
                found = either(found, member.taint if is_sure else possibly(member.taint))
                pending += [(each, is_sure and len(member.things) == 1) for each in member.things]
        is_exposed = found is None and self.leaked is not None and any(map(self.is_murky, seen))
        return self.leaked if is_exposed else found

    def reachable(self, *values: Value) -> set[int]:
        """These things and all that they hold, other than code."""
        seen, pending = set(), [number for each in values for number in each.things]
        for number in pending:
            if number not in seen and self.things[number].kind not in CODE:
                seen.add(number)
                pending += [each for member in self.members(number) for each in member.things]
        return seen

    def summary(self, below: int) -> object:
        """What must stop changing before a loop has settled, among the things below this one."""
        stored = [(owner, own) for owner, own in self.store.items() if owner < below]
        places = {
            (owner, key, self.deep(each) is None, each.constant is UNKNOWN)
            for owner, own in stored
            for key, each in own.items()
        }
        return places, self.control is None, self.leaked is None


def merged(*states: State | None) -> State | None:
    found = [each for each in states if each is not None]
    return reduce(_merge, found) if found else None


def _merge(first: State, second: State) -> State:
    result = first.copy()
    for owner in first.store.keys() | second.store.keys():
        ours, theirs = first.store.get(owner, {}), second.store.get(owner, {})
        if ours is not theirs:
            pairs = {
                key: (first.held(owner, key), second.held(owner, key)) for key in {*ours, *theirs}
            }
            result.store[owner] = {key: _one_or_both(*pair) for key, pair in pairs.items()}
    if first.control is not second.control:
        result.control = possibly(first.control or second.control)
    result.is_certain = False
    result.has_spread = first.has_spread or second.has_spread
    result.leaked = first.leaked or second.leaked
    result.stale = max(first.stale, second.stale)
    result.unsettled = max(first.unsettled, second.unsettled)
    return result


def _one_or_both(first: Value | None, second: Value | None) -> Value:
    return join(first, second) if first and second else (first or second or OPAQUE).blurred()

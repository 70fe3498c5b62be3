"""The abstract state: what each location may hold, over the snapshot of what it holds now."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, NamedTuple

from heal_guard.resolve import UNKNOWN
from heal_static.snapshot import Thing

ANY, SHAPE = "*", "#"  # the keys of members whose place is not known, and of the object as a whole
_LONGEST_TRAIL = 24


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
    """With no `things` it is a number or a text. Thing 0 is an object of which nothing is known."""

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
    stale: int = 0  # code that we did not follow may have changed the things below this

    def copy(self) -> "State":
        return replace(self, store=dict(self.store))

    def make(self, thing: Thing, members: dict[str, Value] | None = None) -> Value:
        self.things.append(thing)
        if members:
            self.store[len(self.things) - 1] = members
        return Value(frozenset([len(self.things) - 1]))

    def of(self, number: int) -> Value:
        thing = self.things[number]
        if thing.kind == "atom":
            return constant(thing.value if thing.is_whole else UNKNOWN)
        return OPAQUE if thing.kind == "unknown" else Value(frozenset([number]))

    def held(self, owner: int, key: str) -> Value | None:
        value = self.store.get(owner, {}).get(key)
        number = self.things[owner].members.get(key)
        return value or (None if number is None else self.of(number))

    def read(self, owner: int, key: str) -> Value | None:
        """A member of an object, which code other than the frame's own may reach."""
        value, own = self.held(owner, key), self.store.get(owner, {})
        if ANY in own:
            value = join(value, own[ANY]) if value else own[ANY].blurred()
        if value is not None and owner < self.stale:
            value = value.blurred()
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
        found: list[Value] = [PLAIN] * (not value.things)
        for number in value.things:
            thing = self.things[number]
            is_container = thing.kind in ("sequence", "set", "dict")
            found += (
                self.members(number)
                if is_container
                else [Value(taint=self.deep(Value(frozenset([number]))))]
            )
            found += [OPAQUE] * (is_container and not thing.is_whole and number < self.live)
        return (
            join_all(found, PLAIN).blurred().under(value.taint).under(possibly(self.shape(value)))
        )

    def shape(self, value: Value) -> Taint | None:
        own = (self.store.get(number, {}).get(SHAPE) for number in value.things)
        return either(value.taint, *(possibly(each.taint) for each in own if each))

    def deep(self, value: Value) -> Taint | None:
        """It is definite only if a chain of sure members leads to it."""
        found, seen = value.taint, set()
        pending = [(number, len(value.things) == 1) for number in value.things]
        while pending and not (found and found.is_definite):
            number, is_sure = pending.pop()
            if number in seen or self.things[number].kind in ("module", "class", "function"):
                continue
            seen.add(number)
            own = self.store.get(number, {})
            is_sure = is_sure and ANY not in own and number >= self.stale
            for member in [*self.members(number), *filter(None, [own.get(SHAPE)])]:
                found = either(found, member.taint if is_sure else possibly(member.taint))
                pending += [(each, is_sure and len(member.things) == 1) for each in member.things]
        return found

    def is_murky(self, value: Value) -> bool:
        """Whether it may hold objects that we know nothing of."""
        seen, pending = set(), list(value.things)
        for number in pending:
            thing = self.things[number]
            if number == 0 or (thing.kind in ("sequence", "set", "dict") and not thing.is_whole):
                return True
            if number not in seen and thing.kind not in ("module", "class", "function"):
                seen.add(number)
                pending += [each for member in self.members(number) for each in member.things]
        return False

    def tainted(self, below: int) -> set[tuple[int, str]]:
        owners = ((owner, own) for owner, own in self.store.items() if owner < below)
        return {
            (owner, key) for owner, own in owners for key, each in own.items() if self.deep(each)
        }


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
    result.control = (
        possibly(first.control or second.control)
        if first.control is not second.control
        else first.control
    )
    result.is_certain = False
    result.has_spread, result.stale = (
        first.has_spread or second.has_spread,
        max(first.stale, second.stale),
    )
    return result


def _one_or_both(first: Value | None, second: Value | None) -> Value:
    return join(first, second) if first and second else (first or second or OPAQUE).blurred()

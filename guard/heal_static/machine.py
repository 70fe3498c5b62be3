"""What an analysis carries along: the state, the current frame, and what it has found.

`Machine` is the base of a chain of classes, each in a module of its own: `Objects`, `Libraries`,
`Expressions`, `Functions`, `Calls`, `Interpreter` and `Analysis`. One is made for each heal.
"""

import ast
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from heal_guard.flow.outline import Scope
from heal_guard.policy import Policy
from heal_guard.resolve import mangle
from heal_static.snapshot import Snapshot, Thing
from heal_static.sources import Sources, Unreadable, own_names
from heal_static.state import (
    CODE,
    OPAQUE,
    SHAPE,
    Mark,
    State,
    Taint,
    Value,
    either,
    join,
    merged,
    possibly,
)


class NoWayOn(Exception):
    """This path through the program ends here."""


@dataclass(frozen=True)
class Finding:
    kind: str
    name: str
    path: str
    line: int
    call: str
    trail: tuple[Mark, ...]
    is_definite: bool
    is_by_heal: bool
    is_output: bool | None  # None where only the run can tell


@dataclass
class Frame:
    owner: int  # the thing that holds its variables
    scope: Scope | None  # None for a live closure's cells, or a comprehension
    path: str
    space: int
    parent: "Frame | None" = None
    names: frozenset[str] = frozenset()
    shared: frozenset[str] = frozenset()  # live cells, which other live closures may hold too
    returns: list[tuple[State, Value]] = field(default_factory=list)
    yields: list[Value] = field(default_factory=list)


@dataclass
class Exits:
    breaks: list[State] = field(default_factory=list)
    continues: list[State] = field(default_factory=list)


# Given a call's function, in its file: the things that it may be.
Infer = Callable[[str, ast.expr], list[Thing]]
Work = Callable[[], object]


class Machine:
    frame: Frame

    def __init__(
        self, snapshot: Snapshot, policy: Policy, seconds: float, infer: Infer | None
    ) -> None:
        """`seconds` are of processor time, so that a busy machine gives the same verdict."""
        self.snapshot, self.policy, self.infer = snapshot, policy, infer
        self._deadline = time.thread_time() + seconds
        self.sources = Sources(snapshot, self._deadline)
        self.state = State(list(snapshot.things), len(snapshot.things))
        self._cells = self.new_namespace()
        self.state.unsettled = len(self.state.things) if snapshot.has_other_threads else 0
        self.findings: dict[tuple[str, int, str], Finding] = {}
        self.doubts: list[str] = []
        self.line = 0
        self.heal_site: Mark | None = None  # while the heal is being followed
        self.is_in_heal = False  # and not in a function that it calls
        self.is_ghost = False  # in code that a heal has kept from running
        self.may_have_made_files = snapshot.has_healed
        self.has_ever_spread = False
        self.lazy_code: Mark | None = None  # that was followed at once, though it may run later
        self.inputs: Taint | None = None  # into anything that may raise, since the last `try`
        self.loops: list[Exits] = []
        self.raised: list[State] = []
        self.jumps = 0  # how many paths have left their block early
        self.modules = dict(snapshot.modules)

    def check_time(self) -> None:
        if time.thread_time() > self._deadline:
            raise Unreadable("the analysis ran out of time")

    def here(self, text: str) -> Mark:
        if self.is_in_heal and self.heal_site:
            return self.heal_site._replace(text=text)
        return Mark(self.frame.path, self.line, text)

    def along(self, taint: Taint | None, text: str) -> Taint | None:
        return taint and taint.then(self.here(text))

    def note_input(self, taint: Taint | None) -> None:
        self.inputs = self.inputs or taint

    def doubt(self, why: str) -> None:
        mark = self.here("")
        doubt = f"{why} at {self.sources.site(mark.path)}:{mark.line}"
        if doubt not in self.doubts:
            self.doubts.append(doubt)

    def lose_sight(self, why: str, *values: Value) -> Value:
        """Code runs that we cannot follow."""
        state = self.state
        taint = either(state.control, state.deep(*values))
        if taint or state.has_spread:
            self.doubt(why)
        state.stale = state.stale if self.is_ghost else len(state.things)
        self.may_have_made_files = True
        return Value(taint=possibly(taint))

    def find(
        self,
        kind: str,
        name: str,
        node: ast.AST,
        taint: Taint,
        is_sure: bool,
        is_output: bool | None = False,
    ) -> None:
        mark = self.here("")
        line = mark.line if self.is_in_heal else getattr(node, "lineno", mark.line)
        is_definite = is_sure and taint.is_definite and self.state.is_certain
        known = self.findings.get((mark.path, line, kind))
        is_graver = known is None or (is_definite, not is_output) > _gravity(known)
        if is_graver and not self.is_ghost:
            call = " ".join(ast.unparse(node).split())
            by_heal = self.heal_site is not None
            self.findings[mark.path, line, kind] = Finding(
                kind, name, mark.path, line, call, taint.trail, is_definite, by_heal, is_output
            )

    def attempt(self, state: State | None, work: Work) -> State | None:
        """The state after `work`, or None if no path gets through it."""
        if state is None:
            return None
        self.state = state
        try:
            work()
        except NoWayOn:
            return None
        return self.state

    def go_on(self, *states: State | None) -> None:
        state = merged(*states)
        if state is None:
            raise NoWayOn
        self.state = state

    @contextmanager
    def ghostly(self, taint: Taint | None) -> Iterator[None]:
        """For code that does not run because of this taint: what it would write depends on it."""
        saved = self.is_ghost, self.state.control, self.state.is_certain, len(self.raised)
        self.is_ghost, self.state.control = True, possibly(taint)
        with suppress(NoWayOn):
            yield
        self.is_ghost, self.state.control, self.state.is_certain = saved[:3]
        del self.raised[saved[3] :]

    def branch(self, is_true: bool | None, taint: Taint | None, *arms: Work) -> None:
        entry, jumps = self.state, self.jumps
        control, is_certain = entry.control, entry.is_certain
        taint = self.along(taint, "decides a branch")
        entry.control = either(taint, control)
        if is_true is None:
            entry.is_certain = False
            self.go_on(*(self.attempt(entry.copy(), arm) for arm in arms))
        else:
            if taint is not None:
                with self.ghostly(taint):
                    arms[is_true]()
            arms[not is_true]()
        if self.jumps == jumps:  # every way through has come here
            self.state.control, self.state.is_certain = control, is_certain

    def mangled(self, name: str) -> str:
        frame: Frame | None = self.frame
        while frame is not None and frame.scope is None:
            frame = frame.parent
        return mangle(name, frame.scope.class_name if frame and frame.scope else None)

    def new_namespace(self) -> int:
        return self.state.make(Thing(kind="module", is_in_scope=True)).only or 0

    def new_frame(self, scope: Scope, path: str, space: int, parent: Frame | None) -> Frame:
        if isinstance(scope.node, ast.Module):
            return Frame(space, scope, path, space, parent)
        names = frozenset(mangle(name, scope.class_name) for name in own_names(scope))
        return Frame(self.new_namespace(), scope, path, space, parent, names)

    @contextmanager
    def inside(self, frame: Frame) -> Iterator[None]:
        saved = self.frame, self.line, self.loops, self.is_in_heal
        self.frame = frame
        if frame.scope is not None:
            self.loops, self.is_in_heal = [], False
        try:
            yield
        finally:
            self.frame, self.line, self.loops, self.is_in_heal = saved

    def _home(self, name: str) -> Frame | None:
        frame: Frame | None = self.frame
        while frame is not None and name not in frame.names:
            if frame.scope is not None and frame.scope.outer_names.get(name) == "global":
                return None
            frame = frame.parent
        return frame

    def load(self, name: str) -> Value:
        state, home = self.state, self._home(name)
        if home is None:
            found = state.read(self.frame.space, name)
            return found or state.held(self.snapshot.builtins, name) or OPAQUE
        value = state.held(home.owner, name) or OPAQUE
        other = state.held(self._cells, f"{home.path} {name}") if name in home.shared else None
        if other is not None and other.taint is not value.taint:
            return join(value, other)
        return value.blurred() if name in home.shared and home.owner < state.stale else value

    def bind(self, name: str, value: Value) -> None:
        home = self._home(name)
        text = f"the heal sets `{name}`" if self.is_in_heal else f"goes into `{name}`"
        if home is None:
            self.store(self.frame.space, name, value, text)
            return
        value = self._stored(home.owner, name, value, text)
        self.state.write(home.owner, name, value)
        if name in home.shared:
            self.state.write(self._cells, f"{home.path} {name}", value)
            if self.state.deep(value):
                self.state.has_spread = self.has_ever_spread = True

    def store(self, owner: int, key: str, value: Value, text: str, is_weak: bool = False) -> None:
        state, thing = self.state, self.state.things[owner]
        value = self._stored(owner, key, value, text)
        taint = state.deep(value)
        if owner != 0:
            state.write(owner, key, value, is_weak)
        else:
            state.unsettled = len(state.things)
        if taint is None:
            return
        state.has_spread = self.has_ever_spread = True
        if thing.kind != "module":
            state.leaked = state.leaked or possibly(taint)
        # It may be a view of other objects, or stand for a row, a file or a setting.
        is_librarys = state.is_foreign(thing) or (thing.kind in CODE and not thing.is_in_scope)
        if is_librarys and not thing.place:
            name = state.things[thing.of_class or owner].dotted or "an object that is not known"
            self.doubt(f"changed state goes into {name.removeprefix('builtins.')}")

    def touch(self, target: Value, taint: Taint | None) -> None:
        """Something about these objects, we cannot say what, now depends on a heal."""
        for number in target.things if taint else ():
            if self.state.things[number].kind not in CODE:
                marker = Value(frozenset(), taint=possibly(taint))
                self.store(number, SHAPE, marker, "changes an object", is_weak=True)

    def _stored(self, owner: int, key: str, value: Value, text: str) -> Value:
        taint = either(value.taint, self.state.control)
        if self.is_ghost:
            old = self.state.held(owner, key) or OPAQUE
            return old if old.taint else old.under(possibly(self.along(taint, text)))
        if self.is_in_heal and taint is not None:
            return Value(value.things, value.constant, Taint((self.here(text),), taint.is_definite))
        return Value(value.things, value.constant, self.along(taint, text))


def _gravity(finding: Finding) -> tuple[bool, bool]:
    return finding.is_definite, not finding.is_output


def spelling(node: Any) -> str:
    return str(getattr(node, "attr", getattr(node, "id", "")))

"""What an analysis carries along: the state, the current frame, and what it has found."""

import ast
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from heal_guard.flow.outline import Scope
from heal_guard.policy import Policy
from heal_guard.resolve import mangle
from heal_static.snapshot import Code, Snapshot, Thing
from heal_static.sources import Sources, own_names
from heal_static.state import OPAQUE, SHAPE, Mark, State, Taint, Value, either, join, possibly

_MOST_DOUBTS, _MOST_STATEMENTS_IN_DOUBT = 16, 300


class OutOfTime(Exception):
    pass


class Hopeless(Exception):
    """So much is in doubt that going on would tell nothing that the dynamic guard will not."""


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
    is_to_open_file: bool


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


class Machine:
    frame: Frame

    def __init__(
        self, snapshot: Snapshot, policy: Policy, deadline: float, infer: Infer | None
    ) -> None:
        self.snapshot, self.policy, self.infer = snapshot, policy, infer
        self.sources, self._deadline = Sources(snapshot, deadline), deadline
        self.state = State(list(snapshot.things), len(snapshot.things))
        self._cells = self.state.make(Thing(kind="object")).only or 0
        self.findings: dict[tuple[str, int, str], Finding] = {}
        self.doubts: list[str] = []
        self._statements_in_doubt = 0
        self.needs_inference = False
        self.line = 0
        self.heal_site: Mark | None = None  # while the heal is being followed
        self.is_in_heal = False  # and not in a function that it calls
        self.is_ghost = False  # in code that a heal has kept from running
        self.calls: list[Scope] = []
        self.loops: list[Exits] = []
        self.raised: list[State] = []
        self.jumps = 0  # how many paths have left their block early
        self.closures: dict[int, tuple[Frame, Scope, dict[str, Value]]] = {}
        self.modules = dict(snapshot.modules)
        self.given: dict[ast.AST, Value] = {}  # values that stand in for expressions, once
        self.returning: tuple[Code, Value, bool] | None = None  # the call in flight, and its result
        self.endings: list[tuple[str, State, Value]] = []

    def check_time(self) -> None:
        if time.monotonic() > self._deadline:
            raise OutOfTime
        self._statements_in_doubt += bool(self.doubts)
        if len(self.doubts) > _MOST_DOUBTS or self._statements_in_doubt > _MOST_STATEMENTS_IN_DOUBT:
            if not self.is_in_heal:  # what the heal itself performs is always worth knowing
                raise Hopeless

    def here(self, text: str) -> Mark:
        if self.is_in_heal and self.heal_site:
            return self.heal_site._replace(text=text)
        return Mark(self.frame.path, self.line, text)

    def along(self, taint: Taint | None, text: str) -> Taint | None:
        return taint and taint.then(self.here(text))

    def doubt(self, why: str) -> None:
        mark = self.here("")
        doubt = f"{why} at {self.sources.site(mark.path)}:{mark.line}"
        if doubt not in self.doubts:
            self.doubts.append(doubt)

    def lose_sight(self, why: str, *values: Value) -> Value:
        """Code runs that we cannot follow."""
        state = self.state
        taint = either(state.control, *map(state.deep, values))
        if taint or state.has_spread:
            self.doubt(why)
        state.stale = state.stale if self.is_ghost else len(state.things)
        return Value(taint=possibly(taint))

    def find(
        self,
        kind: str,
        name: str,
        node: ast.AST,
        taint: Taint,
        is_sure: bool,
        is_open: bool = False,
    ) -> None:
        if self.is_ghost:
            return
        mark = self.here("")
        line = mark.line if self.is_in_heal else getattr(node, "lineno", mark.line)
        is_definite = is_sure and taint.is_definite and self.state.is_certain
        known = self.findings.get((mark.path, line, kind))
        if known is None or (is_definite and not known.is_definite):
            call = " ".join(ast.unparse(node).split())
            by_heal = self.heal_site is not None
            self.findings[mark.path, line, kind] = Finding(
                kind, name, mark.path, line, call, taint.trail, is_definite, by_heal, is_open
            )

    def mangled(self, name: str) -> str:
        frame: Frame | None = self.frame
        while frame is not None and frame.scope is None:
            frame = frame.parent
        return mangle(name, frame.scope.class_name if frame and frame.scope else None)

    def new_frame(self, scope: Scope, path: str, space: int, parent: Frame | None) -> Frame:
        is_module = isinstance(scope.node, ast.Module)
        owner = space if is_module else self.state.make(Thing(kind="module")).only or 0
        names = frozenset(mangle(name, scope.class_name) for name in own_names(scope))
        return Frame(owner, scope, path, space, parent, frozenset() if is_module else names)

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
            self.state.has_spread |= self.state.deep(value) is not None

    def store(self, owner: int, key: str, value: Value, text: str, is_weak: bool = False) -> None:
        state = self.state
        value = self._stored(owner, key, value, text)
        is_tainted = state.deep(value) is not None
        if owner == 0 and is_tainted:
            self.doubt("changed state goes into an object that is not known")
        elif owner != 0:
            state.write(owner, key, value, is_weak)
        state.has_spread |= is_tainted

    def touch(self, target: Value, taint: Taint | None) -> None:
        """Something about these objects, we cannot say what, now depends on a heal."""
        for number in target.things if taint else ():
            if self.state.things[number].kind not in ("module", "class", "function", "library"):
                self.store(
                    number,
                    SHAPE,
                    Value(frozenset(), taint=possibly(taint)),
                    "changes an object",
                    True,
                )

    def _stored(self, owner: int, key: str, value: Value, text: str) -> Value:
        taint = either(value.taint, self.state.control)
        if self.is_ghost:
            old = self.state.held(owner, key) or OPAQUE
            return old if old.taint else old.under(possibly(self.along(taint, text)))
        if self.is_in_heal and taint is not None:
            return Value(value.things, value.constant, Taint((self.here(text),), taint.is_definite))
        return Value(value.things, value.constant, self.along(taint, text))


def spelling(node: Any) -> str:
    return str(getattr(node, "attr", getattr(node, "id", "")))

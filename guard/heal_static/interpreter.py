"""Follow statements over abstract values, from their beginning or from the middle of a function."""

import ast
import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from heal_guard import healcore
from heal_static import imports, objects
from heal_static.calls import Calls
from heal_static.machine import Exits, NoWayOn
from heal_static.snapshot import Thing
from heal_static.state import (
    OPAQUE,
    PLAIN,
    State,
    Taint,
    Value,
    constant,
    either,
    join,
    merged,
    possibly,
)

_MOST_TURNS = 6
_FEW_ITEMS = 4

# The statements from a function's body down to the one that is under way.
Path = Sequence[ast.stmt]


class Interpreter(Calls):
    at_target: Callable[[], None]  # what happens at the end of a path

    def block(self, statements: list[ast.stmt], path: Path = ()) -> None:
        start = statements.index(path[0]) if path else 0
        for position, node in enumerate(statements[start:]):
            self.check_time()
            self.line = node.lineno
            if position == 0 and len(path) == 1:
                self.at_target()
            else:
                self.statement(node, path[1:] if position == 0 else ())

    def statement(self, node: ast.stmt, path: Path = ()) -> None:
        rule = getattr(self, "_" + type(node).__name__.lower().removeprefix("async"), None)
        if rule is not None:
            rule(node, path) if hasattr(node, "orelse") or hasattr(node, "items") or hasattr(
                node, "cases"
            ) else rule(node)

    def attempt(self, state: State | None, work: Callable[[], object]) -> State | None:
        """The state after `work`, or None if no path gets through it."""
        if state is None:
            return None
        self.state = state
        try:
            work()
        except NoWayOn:
            return None
        return self.state

    def go_on(self, state: State | None) -> None:
        if state is None:
            raise NoWayOn
        self.state = state

    def jump(self, ending: str, value: Value = PLAIN) -> None:
        self.jumps += 1
        state = self.state
        if self.is_ghost:
            return
        if ending in ("break", "continue") and self.loops:
            getattr(self.loops[-1], ending + "s").append(state)
        elif self.is_in_heal:
            self.endings.append((ending, state, value.under(state.control)))
        elif ending == "return":
            taint = self.along(
                either(value.taint, state.control),
                f"is returned by {self.frame.scope and self.frame.scope.name}()",
            )
            self.frame.returns.append((state, Value(value.things, value.constant, taint)))
        else:
            self.raised.append(state)
        raise NoWayOn

    @contextmanager
    def ghostly(self, taint: Taint | None) -> Iterator[None]:
        """For code that does not run because of this taint: what it would write depends on it."""
        saved = self.is_ghost, self.state.control, self.state.is_certain, len(self.raised)
        self.is_ghost, self.state.control = True, possibly(taint)
        try:
            yield
        except NoWayOn:
            pass
        finally:
            self.is_ghost, self.state.control, self.state.is_certain = saved[:3]
            del self.raised[saved[3] :]

    def branch(
        self, is_true: bool | None, taint: Taint | None, arms: list[Callable[[], object]]
    ) -> None:
        entry, jumps = self.state, self.jumps
        control, is_certain = entry.control, entry.is_certain
        taint = self.along(taint, "decides a branch")
        entry.control = either(taint, control)
        if is_true is None:
            entry.is_certain = False
            self.go_on(merged(*(self.attempt(entry.copy(), arm) for arm in arms)))
        else:
            if taint is not None:
                with self.ghostly(taint):
                    arms[is_true]()
            arms[not is_true]()
        if self.jumps == jumps:  # every way through has come here
            self.state.control, self.state.is_certain = control, is_certain

    def _expr(self, node: ast.Expr) -> None:
        ending = healcore.ending_call(node) if self.is_in_heal else None
        if ending is None:
            self.value(node.value)
        else:
            self.jump(ending, *map(self.value, getattr(node.value, "args")))

    def _assign(self, node: ast.Assign | ast.AnnAssign) -> None:
        if node.value is not None:
            value = self.value(node.value)
            for target in getattr(node, "targets", None) or [getattr(node, "target")]:
                self.assign(target, value)

    _annassign = _assign

    def _augassign(self, node: ast.AugAssign) -> None:
        old, operand = self.value(node.target), self.value(node.value)
        if old.things - {0}:
            objects.set_item(self, Value(old.things - {0}), OPAQUE, self.state.element(operand))
        self.assign(
            node.target,
            join(self.operate(node.op, old, operand), old)
            if old.things - {0}
            else self.operate(node.op, old, operand),
        )

    def _delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            if isinstance(target, ast.Subscript):
                owner = self.value(target.value)
                objects.set_item(
                    self,
                    owner,
                    Value(taint=self.state.deep(self.value(target.slice))),
                    self.state.element(owner),
                )
            else:
                self.assign(target, OPAQUE)

    def _return(self, node: ast.Return) -> None:
        self.jump("return", self.value(node.value) if node.value else constant(None))

    def _break(self, node: ast.Break) -> None:
        self.jump("break")

    def _continue(self, node: ast.Continue) -> None:
        self.jump("continue")

    def _raise(self, node: ast.Raise) -> None:
        self.note_input(self.state.deep(self.value(node.exc)) if node.exc else None)
        self.note_input(self.state.control)
        self.jump("raise", OPAQUE if node.exc else PLAIN)

    def _assert(self, node: ast.Assert) -> None:
        taint = self.truth(self.value(node.test))[1]
        if taint is not None and not self.is_in_heal:
            self.note_input(taint)
            self.state.control = either(
                self.state.control, possibly(self.along(taint, "decides a branch"))
            )
            self.jumps += 1

    def _import(self, node: ast.Import) -> None:
        for alias in node.names:
            module = imports.load(self, alias.name)
            top = alias.name.partition(".")[0]
            self._bind_import(
                alias.asname or top, module if alias.asname else imports.load(self, top)
            )

    def _importfrom(self, node: ast.ImportFrom) -> None:
        name = imports.absolute(self, node)
        module = imports.load(self, name)
        for alias in node.names:
            if alias.name == "*":
                self.lose_sight("`import *` is not followed")
            elif (
                module.only
                and self.state.read(module.only, alias.name) is None
                and self.sources.find(f"{name}.{alias.name}")
            ):
                self._bind_import(
                    alias.asname or alias.name, imports.load(self, f"{name}.{alias.name}")
                )
            else:
                self._bind_import(
                    alias.asname or alias.name,
                    objects.attribute(self, module, alias.name, self.invoke),
                )

    def _bind_import(self, name: str, value: Value) -> None:
        control, self.state.control = self.state.control, None
        self.bind(name, value)
        self.state.control = control

    def _functiondef(self, node: ast.FunctionDef) -> None:
        self.bind(self.mangled(node.name), self.decorated(node, self.closure(node)))

    def _classdef(self, node: ast.ClassDef) -> None:
        state, bases = self.state, [self.value(each) for each in node.bases]
        first = min([node.lineno, *(each.lineno for each in node.decorator_list)])
        scope = self.sources.get(self.frame.path).outline.scopes(node.name, first)[0]
        frame = self.new_frame(scope, self.frame.path, self.frame.space, self.frame)
        inherited = [each for base in bases for each in state.things[base.only or 0].bases]
        state.things[frame.owner] = Thing(
            kind="class", is_in_scope=True, bases=[frame.owner, *inherited]
        )
        with self.inside(frame):
            self.block(node.body)
        self.bind(node.name, Value(frozenset([frame.owner])))

    def _if(self, node: ast.If, path: Path) -> None:
        if path:
            self.block(node.body if path[0] in node.body else node.orelse, path)
        else:
            self.branch(
                *self.truth(self.value(node.test)),
                [lambda: self.block(node.body), lambda: self.block(node.orelse)],
            )

    def _match(self, node: ast.Match, path: Path) -> None:
        if path:
            self.block(next(case.body for case in node.cases if path[0] in case.body), path)
            return
        subject = self.value(node.subject)
        captured = join(subject, self.state.element(subject)).under(
            possibly(self.state.deep(subject))
        )

        def arm(case: ast.match_case) -> None:
            for pattern in ast.walk(case.pattern):
                for name in filter(
                    None, [getattr(pattern, "name", None), getattr(pattern, "rest", None)]
                ):
                    self.bind(name, captured)
            guard = self.truth(self.value(case.guard))[1] if case.guard else None
            self.branch(None, guard, [lambda: self.block(case.body)])

        self.branch(
            None,
            captured.taint,
            [*(lambda case=case: arm(case) for case in node.cases), lambda: None],
        )

    def _while(self, node: ast.While, path: Path) -> None:
        self._loop(node, path, lambda turn: self.truth(self.value(node.test)))

    def _for(self, node: ast.For, path: Path) -> None:
        if path and path[0] in node.orelse:
            self.block(node.orelse, path)
            return
        is_under_way = bool(path) or node.iter in self.given
        is_again = bool(path) and any(isinstance(each, ast.Call) for each in ast.walk(node.iter))

        @functools.cache  # not before the turn that is under way has ended
        def begin() -> tuple[Value, list[Value] | None]:
            source = self._iterated_so_far(node.iter) if is_again else self.value(node.iter)
            return source, None if is_under_way else self.apart(source, _FEW_ITEMS)

        def take(turn: int) -> tuple[bool | None, Taint | None]:
            source, items = begin()
            shape = self.state.shape(source)
            is_there = None if items is None else turn < len(items)
            if is_there is not False:
                self.assign(node.target, items[turn] if items else self.iterate(source))
            return is_there, shape if items is not None or source.taint else possibly(shape)

        self._loop(node, path, take)

    def _iterated_so_far(self, node: ast.expr) -> Value:
        """A running loop's iterator is out of sight, and the call that made it is over."""
        read = [self.value(each) for each in ast.walk(node) if isinstance(each, ast.Name)]
        if any(
            self.state.things[number].kind in ("function", "object")
            for each in read
            for number in each.things
        ):
            self.lose_sight("the loop's iterator is not known")
        return Value(taint=possibly(either(*map(self.state.deep, read))))

    def _loop(
        self,
        node: ast.For | ast.While,
        path: Path,
        take: Callable[[int], tuple[bool | None, Taint | None]],
    ) -> None:
        if path and path[0] in node.orelse:
            self.block(node.orelse, path)
            return
        control, is_certain, exits = self.state.control, self.state.is_certain, Exits()
        leaving = len(self.frame.returns) + len(self.raised) + len(self.endings)
        jumps, known, ended = self.jumps, len(self.state.things), []
        self.loops.append(exits)
        try:
            state = self._turn(node, self.state, path, exits) if path else self.state
            seen: object = None
            for turn in range(_MOST_TURNS + _FEW_ITEMS):
                test: list[tuple[bool | None, Taint | None]] = []
                self.line = node.lineno
                state = self.attempt(state, lambda: test.append(take(turn)))  # noqa: B023
                if state is None:
                    break
                is_true, taint = test[0]
                state.control = either(
                    self.along(taint, "decides how often a loop runs"), state.control
                )
                if is_true is False:
                    if taint is not None:
                        with self.ghostly(taint):
                            self.block(node.body)
                    ended.append(self.state)
                    break
                if is_true is None or turn >= _FEW_ITEMS:
                    state.is_certain = False
                    ended += [state.copy()] * (is_true is None)
                    now = state.tainted(known), state.control is None
                    if now == seen:
                        break
                    seen, state = now, merged(state, self._turn(node, state.copy(), (), exits))
                else:
                    state = self._turn(node, state, (), exits)
            else:
                self.lose_sight("a loop does not settle")
        finally:
            self.loops.pop()
        after = merged(self.attempt(merged(*ended), lambda: self.block(node.orelse)), *exits.breaks)
        self.go_on(after)
        if (
            len(self.frame.returns) + len(self.raised) + len(self.endings) == leaving
            and not self.is_ghost
            and not _may_leave(node)
        ):
            self.state.control, self.state.is_certain, self.jumps = control, is_certain, jumps

    def _turn(
        self, node: ast.For | ast.While, state: State, path: Path, exits: Exits
    ) -> State | None:
        control = state.control
        after = merged(self.attempt(state, lambda: self.block(node.body, path)), *exits.continues)
        exits.continues.clear()
        if after is not None and not any(
            isinstance(each, (ast.Break, ast.Return, ast.Raise)) for each in ast.walk(node)
        ):
            after.control = control
        return after

    def _with(self, node: ast.With, path: Path) -> None:
        managers = []
        for item in node.items:
            if path:
                named = (
                    item.context_expr
                    if isinstance(item.context_expr, (ast.Name, ast.Attribute))
                    else item.optional_vars
                )
                managers.append(
                    self.value(named) if isinstance(named, (ast.Name, ast.Attribute)) else OPAQUE
                )
                continue
            managers.append(self.value(item.context_expr))
            entered = self.enter(managers[-1])
            if item.optional_vars is not None:
                self.assign(item.optional_vars, entered)
        self._finally(
            lambda: self.block(node.body, path),
            lambda: list(map(self.leave, managers[::-1])),
        )

    def _try(self, node: ast.Try, path: Path) -> None:
        if path and path[0] in node.finalbody:
            self.block(node.finalbody, path)
        elif node.finalbody:
            self._finally(lambda: self._handled(node, path), lambda: self.block(node.finalbody))
        else:
            self._handled(node, path)

    _trystar = _try

    def _handled(self, node: ast.Try, path: Path) -> None:
        for statements in [node.orelse, *(handler.body for handler in node.handlers)]:
            if path and path[0] in statements:
                self.block(statements, path)
                return
        if not node.handlers:
            self.block(node.body, path)
            return
        control, is_certain, jumps = self.state.control, self.state.is_certain, self.jumps
        raised, inputs, self.inputs = len(self.raised), self.inputs, None
        states: list[State | None] = [self.state.copy()]
        start = node.body.index(path[0]) if path else 0
        for position, statement in enumerate(node.body[start:]):
            state = states[-1] and states[-1].copy()
            if state is not None and position:  # what came before may have raised
                state.is_certain, state.control = (
                    False,
                    either(state.control, possibly(self.inputs)),
                )
            inner = path if position == 0 else ()
            states.append(self.attempt(state, lambda: self.block([statement], inner)))  # noqa: B023
        cause, self.inputs = possibly(self.inputs), either(inputs, self.inputs)
        thrown = merged(*states, *self.raised[raised:])
        assert thrown is not None
        thrown.is_certain, thrown.control = False, either(cause, control)
        if states[-1] is not None:
            states[-1].is_certain, states[-1].control = False, either(states[-1].control, cause)
        ends = [self.attempt(states[-1], lambda: self.block(node.orelse))]
        ends += [
            self.attempt(thrown.copy(), functools.partial(self._handler, each, cause))
            for each in node.handlers
        ]
        self.go_on(merged(*ends))
        if self.jumps == jumps:
            self.state.control, self.state.is_certain = control, is_certain

    def _handler(self, handler: ast.ExceptHandler, cause: Taint | None) -> None:
        if handler.name:
            self.bind(handler.name, Value(taint=cause))
        self.block(handler.body)

    def _finally(self, work: Callable[[], object], clean: Callable[[], object]) -> None:
        """The cleaning runs on each way out: here, and on those that have been put aside."""
        exits = self.loops[-1] if self.loops else Exits()
        lists: list[list[Any]] = [exits.breaks, exits.continues, self.raised, self.frame.returns]
        sizes, control = [len(each) for each in lists], self.state.control

        def cleaning() -> None:
            """It runs whichever way a branch in the work went."""
            sticky, self.state.control = self.state.control, control
            clean()
            self.state.control = sticky

        state = self.attempt(self.state, work)
        for ways, size in zip(lists, sizes, strict=True):
            left, ways[size:] = ways[size:], []
            for way in left:
                after = self.attempt(way[0] if isinstance(way, tuple) else way, cleaning)
                ways += [(after, way[1]) if isinstance(way, tuple) else after] * (after is not None)
        self.go_on(self.attempt(state, cleaning))


def _may_leave(node: ast.AST) -> bool:
    return any(isinstance(each, (ast.Return, ast.Raise, ast.Assert)) for each in ast.walk(node))

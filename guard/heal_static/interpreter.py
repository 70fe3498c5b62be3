"""Follow statements over abstract values, from their beginning or from the middle of a function."""

import ast
import functools
from collections.abc import Callable
from importlib.util import resolve_name
from typing import Any

from heal_guard import healcore
from heal_guard.flow.writes import writes_in
from heal_static.calls import Calls
from heal_static.functions import Path
from heal_static.machine import Exits, NoWayOn, Work, spelling
from heal_static.snapshot import Kind, Thing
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
    one,
    possibly,
)

_MOST_TURNS = 6
_FEW_ITEMS = 4
_COMPOUND = ("if", "match", "while", "for", "with", "try", "trystar")
_DECORATORS: dict[str, Kind] = {
    **dict.fromkeys(["property", "cached_property"], "property"),
    **dict.fromkeys(["staticmethod", "classmethod"], "method"),
    **dict.fromkeys(["lru_cache", "cache", "wraps", "contextmanager"], "library"),
}

# Gives, for each turn of a loop, whether it runs and what that depends on.
_Test = Callable[[int], tuple[bool | None, Taint | None]]


class Interpreter(Calls):
    at_target: Work  # what happens at the end of a path
    endings: list[tuple[str, State, Value]]  # the ways in which the heal ends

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
        name = type(node).__name__.lower().removeprefix("async")
        if name in _COMPOUND:
            getattr(self, "_" + name)(node, path)
        elif name in ("break", "continue"):
            self.jump(name)
        elif rule := getattr(self, "_" + name, None):
            rule(node)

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
            text = f"is returned by {self.frame.scope and self.frame.scope.name}()"
            taint = self.along(either(value.taint, state.control), text)
            self.frame.returns.append((state, Value(value.things, value.constant, taint)))
        else:
            self.raised.append(state)
        raise NoWayOn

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
        result = self.operate(node.op, old, operand)
        mutable = {n for n in old.things if not self.state.is_sealed(self.state.things[n])}
        if mutable:  # it may change in place
            self.touch(Value(frozenset(mutable)), self.state.shape(operand))
            self.set_item(Value(frozenset(mutable)), PLAIN, self.state.element(operand))
            result = Value(result.things | mutable, taint=result.taint)
        self.assign(node.target, result)

    def _delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            if isinstance(target, ast.Subscript):
                owner, key = self.value(target.value), self.value(target.slice)
                self.as_operation(target, owner, "__delitem__", key)
                self._may_run_special_methods(owner)
                self.set_item(owner, key.blurred(), self.state.element(owner))
            else:
                self.assign(target, OPAQUE)

    def _return(self, node: ast.Return) -> None:
        self.jump("return", self.value(node.value) if node.value else constant(None))

    def _raise(self, node: ast.Raise) -> None:
        self.note_input(self.state.deep(self.value(node.exc)) if node.exc else None)
        self.note_input(self.state.control)
        self.jump("raise", OPAQUE if node.exc else PLAIN)

    def _assert(self, node: ast.Assert) -> None:
        taint = self.along(self.truth(self.value(node.test))[1], "decides a branch")
        if taint is not None and not self.is_in_heal:
            self.note_input(taint)
            self.state.control = either(self.state.control, possibly(taint))
            self.jumps += 1

    def _import(self, node: ast.Import) -> None:
        for alias in node.names:
            module, top = self._module(alias.name), alias.name.partition(".")[0]
            self._bind_import(alias.asname or top, module if alias.asname else self._module(top))

    def _importfrom(self, node: ast.ImportFrom) -> None:
        here = self.state.things[self.frame.space].dotted
        package = here if self.frame.path.endswith("__init__.py") else here.rpartition(".")[0]
        name = resolve_name("." * node.level + (node.module or ""), package) if package else None
        name = name or node.module or ""
        module = self._module(name)
        for alias in node.names:
            dotted = f"{name}.{alias.name}"
            if alias.name == "*":
                self.lose_sight("`import *` is not followed")
            elif not self.state.read(module.only or 0, alias.name) and self.sources.find(dotted):
                self._bind_import(alias.asname or alias.name, self._module(dotted))
            else:
                self._bind_import(alias.asname or alias.name, self.attribute(module, alias.name))

    def _module(self, name: str) -> Value:
        """One of the program's own is followed as it loads, and a library's is only named."""
        state = self.state
        if name in self.modules:
            return state.of(self.modules[name])
        path = self.sources.find(name)
        if path is None or not self.sources.is_in_scope(path):
            return self.named(name)
        module = state.make(Thing(kind="module", is_in_scope=True, dotted=name))
        number = self.modules[name] = module.only or 0
        scope = self.sources.get(str(path)).outline.module
        control, state.control = state.control, None
        with self.inside(self.new_frame(scope, str(path), number, None)):
            self.block(scope.node.body)
        self.state.control = control
        if control is not None:
            self.doubt(f"a branch on changed state imports `{name}`")
        return module

    def _bind_import(self, name: str, value: Value) -> None:
        control, self.state.control = self.state.control, None
        self.bind(name, value)
        self.state.control = control

    def _functiondef(self, node: ast.FunctionDef) -> None:
        function = self.closure(node)
        for decorator in node.decorator_list[::-1]:
            name = spelling(getattr(decorator, "func", decorator))
            if kind := _DECORATORS.get(name):
                dotted = node.name if kind == "library" else name
                function = self.state.make(Thing(kind=kind, function=function.only, dotted=dotted))
            else:
                function = self.invoke(self.value(decorator), function)
        self.bind(self.mangled(node.name), function)

    def _classdef(self, node: ast.ClassDef) -> None:
        things, bases = self.state.things, [self.value(each).only or 0 for each in node.bases]
        first = min([node.lineno, *(each.lineno for each in node.decorator_list)])
        scope = self.sources.get(self.frame.path).outline.scopes(node.name, first)[0]
        frame = self.new_frame(scope, self.frame.path, self.frame.space, self.frame)
        order = [frame.owner, *(each for base in bases for each in things[base].bases or [base])]
        things[frame.owner] = Thing(kind="class", is_in_scope=True, bases=order)
        with self.inside(frame):
            self.block(node.body)
        self.bind(node.name, one(frame.owner))

    def _if(self, node: ast.If, path: Path) -> None:
        if path:
            self.block(node.body if path[0] in node.body else node.orelse, path)
        else:
            test = self.truth(self.value(node.test))
            self.branch(*test, lambda: self.block(node.body), lambda: self.block(node.orelse))

    def _match(self, node: ast.Match, path: Path) -> None:
        if path:
            self.block(next(case.body for case in node.cases if path[0] in case.body), path)
            return
        subject = self.value(node.subject)
        patterns = (each for case in node.cases for each in ast.walk(case.pattern))
        compared = [self.value(each.value) for each in patterns if isinstance(each, ast.MatchValue)]
        taint = possibly(self.state.deep(subject, *compared))
        captured = join(subject, OPAQUE).under(taint)

        def arm(case: ast.match_case) -> None:
            for name in writes_in([case.pattern]).names:
                self.bind(name, captured)
            guard = self.truth(self.value(case.guard))[1] if case.guard else None
            self.branch(None, guard, lambda: self.block(case.body), lambda: None)

        self.branch(None, taint, *(functools.partial(arm, case) for case in node.cases))

    def _while(self, node: ast.While, path: Path) -> None:
        self._loop(node, path, lambda turn: self.truth(self.value(node.test)))

    def _for(self, node: ast.For, path: Path) -> None:
        is_under_way = bool(path) or node.iter in self.given
        is_again = bool(path) and any(isinstance(each, ast.Call) for each in ast.walk(node.iter))

        @functools.cache  # not before the turn that is under way has ended
        def begin() -> tuple[Value, list[Value] | None]:
            source = self.iterated_so_far(node.iter) if is_again else self.value(node.iter)
            return source, None if is_under_way else self.apart(source, _FEW_ITEMS)

        def take(turn: int) -> tuple[bool | None, Taint | None]:
            source, items = begin()
            shape = self.state.shape(source)
            is_there = None if items is None else turn < len(items)
            if is_there is not False:
                self.assign(node.target, items[turn] if items else self.iterate(source))
            return is_there, shape if items is not None or source.taint else possibly(shape)

        self._loop(node, path, take)

    def iterated_so_far(self, node: ast.expr) -> Value:
        """A running loop's iterator is out of sight, and the call that made it is over."""
        read = [self.value(each) for each in ast.walk(node) if isinstance(each, ast.Name)]
        return Value(taint=possibly(self.state.deep(*read)))

    def _loop(self, node: ast.For | ast.While, path: Path, test: _Test) -> None:
        if path and path[0] in node.orelse:
            self.block(node.orelse, path)
            return
        before = self.state.control, self.state.is_certain, self.jumps
        ways_out, exits = self._ways_out(), Exits()
        self.loops.append(exits)
        try:
            ended = self._turns(
                node, self._turn(node, self.state, path) if path else self.state, test
            )
        finally:
            self.loops.pop()
        self.go_on(self.attempt(ended, lambda: self.block(node.orelse)), *exits.breaks)
        may_leave = _holds(node, ast.Return, ast.Raise, ast.Assert)
        if self._ways_out() == ways_out and not self.is_ghost and not may_leave:
            self.state.control, self.state.is_certain, self.jumps = before

    def _ways_out(self) -> int:
        return len(self.frame.returns) + len(self.raised) + len(self.endings)

    def _turns(self, node: ast.For | ast.While, state: State | None, test: _Test) -> State | None:
        """The state when the loop ends by its own test."""
        known = len(self.state.things)
        ended: list[State] = []
        seen: object = None
        for turn in range(_MOST_TURNS + _FEW_ITEMS):
            if state is None:
                break
            self.state, self.line = state, node.lineno
            try:
                is_true, taint = test(turn)
            except NoWayOn:
                break
            state = self.state
            state.control = either(
                self.along(taint, "decides how often a loop runs"), state.control
            )
            if is_true is False:
                if taint is not None:
                    with self.ghostly(taint):
                        self.block(node.body)
                return merged(*ended, self.state)
            if is_true and turn < _FEW_ITEMS:
                state = self._turn(node, state, ())
                continue
            state.is_certain = False
            ended += [] if is_true else [state.copy()]
            now = state.summary(known)
            if now == seen:
                break
            seen, state = now, merged(state, self._turn(node, state.copy(), ()))
        else:
            self.lose_sight("a loop does not settle")
        return merged(*ended)

    def _turn(self, node: ast.For | ast.While, state: State, path: Path) -> State | None:
        control, continues = state.control, self.loops[-1].continues
        after = merged(self.attempt(state, lambda: self.block(node.body, path)), *continues)
        continues.clear()
        if after is not None and not _holds(node, ast.Break, ast.Return, ast.Raise):
            after.control = control
        return after

    def _with(self, node: ast.With, path: Path) -> None:
        managers = []
        for item in node.items:
            if path:
                names = (item.context_expr, item.optional_vars)
                named = [each for each in names if isinstance(each, (ast.Name, ast.Attribute))]
                managers.append(self.value(named[0]) if named else OPAQUE)
                continue
            managers.append(self.value(item.context_expr))
            entered = self.enter(managers[-1])
            if item.optional_vars is not None:
                self.assign(item.optional_vars, entered)
        self._finally(lambda: self.block(node.body, path), lambda: [*map(self.leave, managers)])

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
        raised, inputs = len(self.raised), self.inputs
        self.inputs = inputs if path else None
        states: list[State | None] = [self.state.copy()]
        start = node.body.index(path[0]) if path else 0
        for position, statement in enumerate(node.body[start:]):
            state = states[-1] and states[-1].copy()
            if state is not None and position:  # what came before may have raised
                state.is_certain = False
                state.control = either(state.control, possibly(self.inputs))
            work = functools.partial(self.block, [statement], () if position else path)
            states.append(self.attempt(state, work))
        cause, self.inputs = possibly(self.inputs), either(inputs, self.inputs)
        thrown = merged(*states, *self.raised[raised:])
        assert thrown is not None
        thrown.is_certain, thrown.control = False, either(cause, control)
        if states[-1] is not None:
            states[-1].is_certain, states[-1].control = False, either(states[-1].control, cause)
        ends = [self.attempt(states[-1], lambda: self.block(node.orelse))]
        for each in node.handlers:
            ends.append(self.attempt(thrown.copy(), functools.partial(self._handler, each, cause)))
        self.go_on(*ends)
        if self.jumps == jumps:
            self.state.control, self.state.is_certain = control, is_certain

    def _handler(self, handler: ast.ExceptHandler, cause: Taint | None) -> None:
        if handler.name:
            self.bind(handler.name, Value(taint=cause))
        self.block(handler.body)

    def _finally(self, work: Work, clean: Work) -> None:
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
                if after := self.attempt(way[0] if isinstance(way, tuple) else way, cleaning):
                    ways.append((after, way[1]) if isinstance(way, tuple) else after)
        self.go_on(self.attempt(state, cleaning))


def _holds(node: ast.AST, *kinds: type) -> bool:
    return any(isinstance(each, kinds) for each in ast.walk(node))

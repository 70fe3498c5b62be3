"""The program's own functions: making one, and following a call into it."""

import ast
from collections.abc import Sequence
from typing import Any

from heal_guard.effects.custom import protected_name
from heal_guard.flow.outline import Scope
from heal_guard.resolve import mangle
from heal_static.expressions import Expressions
from heal_static.libraries import Call
from heal_static.machine import Frame
from heal_static.snapshot import Code, Thing
from heal_static.state import ANY, OPAQUE, Value, constant, either, join, join_all, merged, possibly

# How deep calls are followed where there is taint, and where there is none.
_DEEPEST, _DEEPEST_CLEAN = 6, 2

# The statements from a function's body down to the one that is under way.
Path = Sequence[ast.stmt]


class Functions(Expressions):
    calls: list[Scope]
    closures: dict[int, tuple[Frame, Scope, dict[str, Value]]]  # with the values of the defaults
    returning: tuple[Code, Value, bool] | None = None  # the call in flight, and its result

    def block(self, statements: list[ast.stmt], path: Path = ()) -> None:
        raise NotImplementedError

    def closure(self, node: Any) -> Value:
        first = min(each.lineno for each in [node, *getattr(node, "decorator_list", ())])
        name, frame = getattr(node, "name", "<lambda>"), self.frame
        code = Code(path=frame.path, first_line=first, name=name)
        scope = next((each for each in self.sources.scopes(code) if each.node is node), None)
        if scope is None:
            return OPAQUE
        defaults = {name: self.value(each) for name, each in _defaults(node.args).items()}
        while frame.parent and frame.scope and isinstance(frame.scope.node, ast.ClassDef):
            frame = frame.parent
        made = self.state.make(Thing(kind="function", code=code, space=frame.space))
        self.closures[made.only or 0] = frame, scope, defaults
        return made

    _of_lambda = closure

    def call_function(self, number: int, call: Call) -> Value:
        state = self.state
        code, space = state.things[number].code, state.things[number].space or 0
        assert code is not None
        if self.returning is not None and self.returning[0] == code:
            _, result, state.is_certain = self.returning
            self.returning = None
            return result
        parent, scope, defaults = self.closures.get(number) or self._live(number, code)
        if scope is None:
            return self.lose_sight(f"`{code.name}` is not followed", *call.given())
        lines = self.sources.get(code.path).lines
        if name := protected_name(scope, self.sources.site(code.path), lines, self.policy):
            self.check_custom(name, call)
        is_tainted = state.has_spread or state.control or call.chosen or state.deep(*call.given())
        deepest = _DEEPEST if is_tainted or number in self.closures else _DEEPEST_CLEAN
        if scope in self.calls or len(self.calls) >= deepest:
            return self.lose_sight(f"`{code.name}` is too deep to follow", *call.given())
        control, is_certain = state.control, state.is_certain
        jumps, raised = self.jumps, len(self.raised)
        is_lazy = isinstance(scope.node, ast.AsyncFunctionDef) or yields(scope)
        state.control = either(control, call.chosen)
        state.is_certain = is_certain and call.is_sure and not is_lazy
        self.calls.append(scope)
        try:
            with self.inside(self.new_frame(scope, code.path, space, parent)):
                self.line = scope.first_line
                self._bind_parameters(scope, call, defaults)
                result = self.run_body(())
        finally:
            self.calls.pop()
        if len(self.raised) == raised:
            self.state.control, self.state.is_certain, self.jumps = control, is_certain, jumps
        else:
            self.state.control = either(control, possibly(self.state.control))
        return result

    def run_body(self, path: Path) -> Value:
        frame = self.frame
        assert frame.scope is not None
        node = frame.scope.node

        def to_the_end() -> None:
            value = constant(None)
            if isinstance(node, ast.Lambda):
                value = self.value(node.body)
            else:
                self.block(node.body, path)
            frame.returns.append((self.state, value.under(self.state.control)))

        self.attempt(self.state, to_the_end)
        state = merged(*(each for each, _ in frame.returns))
        self.go_on(state or (self.state if frame.yields else None))
        result = join_all(each for _, each in frame.returns)
        if yields(frame.scope):
            return self.state.bag(*frame.yields).under(possibly(result.taint))
        return result

    def _live(self, number: int, code: Code) -> tuple[Frame, Scope | None, dict[str, Value]]:
        thing, scopes = self.state.things[number], self.sources.scopes(code)
        cells = frozenset(thing.members)
        parent = Frame(number, None, code.path, thing.space or 0, None, cells, cells)
        if len(scopes) != 1:
            return parent, None, {}
        written = _defaults(scopes[0].node.args).items()
        literals = {name: each.value for name, each in written if isinstance(each, ast.Constant)}
        return parent, scopes[0], {name: constant(each) for name, each in literals.items()}

    def _bind_parameters(self, scope: Scope, call: Call, defaults: dict[str, Value]) -> None:
        args, state = scope.node.args, self.state
        positional = [each.arg for each in (*args.posonlyargs, *args.args)]
        given = dict(zip(positional, call.args, strict=False)) | call.keywords
        spread = {ANY: join_all(call.spread).blurred()} if call.spread else {}
        values = {}
        for name in [*positional, *(each.arg for each in args.kwonlyargs)]:
            default = defaults.get(name, OPAQUE)
            values[name] = given.pop(name, join(spread[ANY], default) if spread else default)
        if args.vararg is not None:
            rest = {str(n): each for n, each in enumerate(call.args[len(positional) :])}
            values[args.vararg.arg] = state.container("sequence", rest | spread)
        if args.kwarg is not None:
            more = {repr(name): each for name, each in given.items()}
            values[args.kwarg.arg] = state.container("dict", more | spread)
        for name, value in values.items():
            taint = self.along(value.taint, f"comes into {scope.name}() as `{name}`")
            held = Value(value.things, value.constant, taint)
            state.write(self.frame.owner, mangle(name, scope.class_name), held)

    def check_custom(self, name: str, call: Call) -> None:
        if taint := either(self.state.control, call.chosen, self.state.deep(*call.given())):
            self.find("custom", name, call.node, taint, call.is_sure)


def _defaults(args: ast.arguments) -> dict[str, ast.expr]:
    last_first = zip([*args.posonlyargs, *args.args][::-1], args.defaults[::-1], strict=False)
    pairs = [*last_first, *zip(args.kwonlyargs, args.kw_defaults, strict=True)]
    return {arg.arg: default for arg, default in pairs if default}


def yields(scope: Scope) -> bool:
    nodes = (node for step in scope.steps for node in step.nodes)
    return any(isinstance(node, (ast.Yield, ast.YieldFrom)) for node in nodes)

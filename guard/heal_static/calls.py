"""Resolve a call, from live values first and by inference after, and follow it."""

import ast
from dataclasses import replace
from typing import Any

from heal_guard.effects.custom import protected_name
from heal_guard.effects.lookup import OPERATIONS, Callee
from heal_guard.flow.outline import Scope
from heal_guard.resolve import mangle
from heal_static import libraries, objects
from heal_static.expressions import Expressions
from heal_static.libraries import Call
from heal_static.machine import Frame, NoWayOn, spelling
from heal_static.snapshot import Code, Thing
from heal_static.state import (
    ANY,
    OPAQUE,
    PLAIN,
    State,
    Value,
    constant,
    either,
    join,
    join_all,
    merged,
    possibly,
)

# How deep calls are followed where there is taint, and where there is none.
_DEEPEST, _DEEPEST_CLEAN = 6, 2
_TRANSPARENT = (
    "lru_cache",
    "cache",
    "wraps",
    "contextmanager",
    "asynccontextmanager",
    "dataclass",
    "abstractmethod",
)


class Calls(Expressions):
    def block(self, statements: list[ast.stmt], path: Any = ()) -> None:
        raise NotImplementedError

    def invoke(self, function: Value, args: list[Value]) -> Value:
        return self.call(function, Call(ast.Pass(lineno=self.line, col_offset=0), args))

    def _of_call(self, node: ast.Call) -> Value:
        func, call = node.func, Call(node, [])
        base = func.value if isinstance(func, ast.Attribute) else func
        is_method = base is not func
        is_super = is_method and isinstance(base, ast.Call) and spelling(base.func) == "super"
        owner = OPAQUE if is_super else self.value(base)
        for arg in node.args:
            (call.spread if isinstance(arg, ast.Starred) or call.spread else call.args).append(
                self.value(arg)
            )
        for keyword in node.keywords:
            value = self.value(keyword.value)
            if keyword.arg is None:
                call.spread.append(self.state.element(value))
            else:
                call.keywords[keyword.arg] = value
        self.note_input(either(*map(self.state.deep, call.given())))
        if is_super:
            return self._inherited(call, self.mangled(spelling(func)))
        return (
            self._method(owner, self.mangled(spelling(func)), call)
            if is_method
            else self.call(owner, call)
        )

    def _inherited(self, call: Call, name: str) -> Value:
        scope, state = self.frame.scope, self.state
        arguments = getattr(scope and scope.node, "args", None)
        this = self.load(arguments.args[0].arg) if arguments and arguments.args else OPAQUE
        kind = state.things[this.only or 0].of_class
        order = state.things[kind or 0].bases
        own = next(
            (n for n in order if scope and state.things[n].dotted.endswith(f".{scope.class_name}")),
            None,
        )
        member = own and objects.on_class(state, kind, name, after=own)
        if not member:
            taint = either(*map(state.deep, call.given()))
            self.touch(this, taint)
            return (
                self.lose_sight(f"`super().{name}` is not resolved", *call.given())
                if taint or own is None
                else OPAQUE
            )
        return self.call(objects.bound(state, member, this, self.invoke), call)

    def _method(self, owner: Value, name: str, call: Call) -> Value:
        if not owner.things:
            return self._library(
                replace(call, receiver=owner), Callee("builtins", name, [("builtins", "str")])
            )

        def on(number: int) -> Value:
            state = self.state
            thing, this = state.things[number], Value(frozenset([number]), taint=owner.taint)
            one = replace(call, receiver=this, is_sure=owner.only is not None)
            if number == 0:
                return self._unresolved(one, name)
            if thing.kind in objects.CONTAINERS and not objects.on_class(
                state, thing.of_class, name
            ):
                self._call_back(one)
                return libraries.call_container(self, one, number, name)
            kind = (
                state.things[thing.of_class or 0].callee if thing.kind == "object" else thing.callee
            )
            is_own = state.read(number, name) or objects.on_class(
                state, number if thing.kind == "class" else thing.of_class, name
            )
            if (
                thing.kind in ("object", "class")
                and kind
                and (
                    not is_own
                    or (
                        not thing.is_in_scope
                        and thing.of_class != 0
                        and not state.held(number, name)
                    )
                )
            ):
                if thing.is_in_scope:
                    return self._unresolved(one, name)
                return self._library(one, Callee(kind[0], name, kind[2]))
            return self.call(
                objects.attribute(self, this, name, self.invoke), replace(one, receiver=None)
            )

        return self._each(owner, on)

    def call(self, function: Value, call: Call) -> Value:
        call = replace(
            call,
            chosen=either(call.chosen, function.taint),
            is_sure=call.is_sure and function.only is not None,
        )
        return self._each(
            function if function.things else OPAQUE, lambda number: self._thing(number, call)
        )

    def _each(self, value: Value, follow: Any) -> Value:
        results: list[Value] = []
        numbers = sorted(value.things)
        if len(numbers) == 1:
            results.append(follow(numbers[0]))
        else:
            self.branch(None, None, [lambda n=n: results.append(follow(n)) for n in numbers[:8]])  # type: ignore[misc]
            results += [self.lose_sight("a call has too many targets")] if numbers[8:] else []
        return join_all(results)

    def _thing(self, number: int, call: Call) -> Value:
        state = self.state
        thing = state.things[number]
        inner = state.of(thing.function) if thing.function else OPAQUE
        is_programs = (
            state.things[thing.function or 0].kind == "function"
            or state.things[state.things[thing.function or 0].function or 0].kind == "function"
        )
        if thing.kind == "function":
            return self._function(number, call)
        if thing.kind == "method" and (is_programs or thing.callee is None):
            this = (state.of(thing.receiver) if thing.receiver else OPAQUE).under(call.chosen)
            return self.call(inner, replace(call, args=[this, *call.args]))
        if thing.kind == "library" and thing.function and is_programs:
            return self._wrapped(thing, inner, call)
        if thing.kind == "class" and thing.is_in_scope:
            return self._construct(number, call)
        if thing.kind in ("library", "class", "method"):
            if (
                thing.dotted
                and self.policy.named(thing.dotted)
                and OPERATIONS.find(libraries.callee_of(thing)) is None
            ):
                self._custom(thing.dotted, call)
            receiver = state.of(thing.receiver) if thing.receiver else call.receiver
            if thing.callee and thing.callee[1] == "__call__":
                return self._unresolved(call, "")
            return self._library(replace(call, receiver=receiver), libraries.callee_of(thing))
        if method := objects.special(state, state.of(number), "__call__"):
            return self.call(method, replace(call, args=[state.of(number), *call.args]))
        return self._unresolved(call, spelling(getattr(call.node, "func", None)))

    def _perhaps(self, function: Value, call: Call) -> list[Value]:
        results: list[Value] = []
        self.branch(None, None, [lambda: results.append(self.call(function, call)), lambda: None])
        return results

    def _wrapped(self, wrapper: Thing, inner: Value, call: Call) -> Value:
        """A library's decorator may call the function, or not, or with other arguments."""
        results = self._perhaps(inner, call)
        if self.state.has_spread or self.state.deep(join_all(results, PLAIN)):
            self.doubt(f"`{wrapper.dotted or 'a function'}` is wrapped by a library")
        return join_all(results).blurred()

    def _unresolved(self, call: Call, name: str) -> Value:
        func = getattr(call.node, "func", None)
        found = (
            self.infer(self.frame.path, func) if self.infer and func and not self.is_in_heal else []
        )
        if not found:
            self._call_back(call)
            return libraries.call_unknown(self, call, name)
        results = []
        for thing in found:
            number = self.state.make(thing).only or 0
            is_bound = thing.kind == "function" and bool(thing.dotted)
            args = [call.receiver or OPAQUE] * is_bound + call.args
            results.append(self._thing(number, replace(call, args=args, is_sure=False)))
        self.lose_sight(f"`{name}` was only inferred", *call.given())
        return join_all(results).blurred()

    def _library(self, call: Call, callee: Callee) -> Value:
        if (
            callee.package == "builtins"
            and callee.name in ("getattr", "setattr")
            and len(call.args) > 1
        ):
            owner, name = call.args[:2]
            if type(name.constant) is str and callee.name == "getattr":
                return join_all(
                    [objects.attribute(self, owner, name.constant, self.invoke), *call.args[2:]]
                ).under(name.taint)
            if type(name.constant) is str and len(call.args) == 3:
                objects.set_attribute(self, owner, name.constant, call.args[2].under(name.taint))
                return constant(None)
            return self.lose_sight("an attribute's name is computed", *call.args)
        if callee.package == "builtins" and callee.name in (
            "locals",
            "globals",
            "vars",
            "eval",
            "exec",
        ):
            held = self.state.members(self.frame.owner)
            self.lose_sight(f"`{callee.name}` reads variables by name", *held)
        return libraries.call_library(self, call, callee, self._call_back)

    def _call_back(self, call: Call) -> Value:
        """A library may call the functions that it is given, with its other arguments."""
        state, results = self.state, []
        given = call.given()
        inner = [*given, *(state.element(each) for each in given if each.things - {0})]
        functions = [
            each for each in inner if any(self._is_callback(number) for number in each.things)
        ]
        anything = join_all(
            [*inner, *filter(None, [call.receiver and state.element(call.receiver)])], PLAIN
        )
        anything = Value(
            frozenset(n for n in anything.things if not self._is_callback(n)) | {0},
            taint=possibly(anything.taint),
        )
        for function in functions[:4]:
            target = Value(
                frozenset(filter(self._is_callback, function.things)), taint=function.taint
            )
            later = Call(call.node, [], spread=[anything], is_sure=False)
            results += self._perhaps(target, later)
        if functions and (
            self.state.has_spread or anything.taint or any(each.taint for each in results)
        ):
            self.doubt("a callback runs at a time that is not known")
        return Value(taint=possibly(either(*map(self.state.deep, results))))

    def _is_callback(self, number: int) -> bool:
        thing = self.state.things[number]
        is_protected = (
            thing.kind == "library" and OPERATIONS.find(libraries.callee_of(thing)) is not None
        )
        return (
            thing.kind in ("function", "method")
            or is_protected
            or (thing.kind == "library" and bool(thing.function))
        )

    def _construct(self, kind: int, call: Call) -> Value:
        state = self.state
        made = state.make(Thing(kind="object", of_class=kind, is_in_scope=True))
        init = objects.on_class(state, kind, "__init__")
        if init is not None and state.things[init.only or 0].kind == "function":
            self.call(init, replace(call, args=[made, *call.args]))
        else:  # a dataclass, say: it keeps what it is given, under some name
            state.write(made.only or 0, ANY, join_all(call.given(), PLAIN), is_weak=True)
            if objects.on_class(state, kind, "__post_init__") or (call.given() and init is None):
                self.lose_sight("a constructor is not followed", *call.given())
        return made.under(call.chosen)

    def closure(self, node: Any) -> Value:
        first = min(each.lineno for each in [node, *getattr(node, "decorator_list", ())])
        name, frame = getattr(node, "name", "<lambda>"), self.frame
        scopes = [] if self.is_in_heal else self.sources.get(frame.path).outline.scopes(name, first)
        scope = next((each for each in scopes if each.node is node), None)
        if scope is None:
            return OPAQUE
        positional = [*node.args.posonlyargs, *node.args.args]
        pairs = [
            *zip(positional[::-1], node.args.defaults[::-1], strict=False),
            *zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True),
        ]
        defaults = {arg.arg: self.value(each) for arg, each in pairs if each}
        while (
            frame.parent is not None
            and frame.scope is not None
            and isinstance(frame.scope.node, ast.ClassDef)
        ):
            frame = frame.parent
        made = self.state.make(
            Thing(
                kind="function",
                code=Code(path=frame.path, first_line=first, name=name),
                space=frame.space,
            )
        )
        self.closures[made.only or 0] = frame, scope, defaults
        return made

    _of_lambda = closure

    def decorated(self, node: ast.FunctionDef, function: Value) -> Value:
        for decorator in node.decorator_list[::-1]:
            name = spelling(getattr(decorator, "func", decorator))
            if name in ("property", "cached_property", "staticmethod", "classmethod"):
                kind = "method" if name.endswith("method") else "property"
                function = self.state.make(Thing(kind=kind, function=function.only, dotted=name))  # type: ignore[arg-type]
            elif name in _TRANSPARENT:
                function = self.state.make(
                    Thing(kind="library", function=function.only, dotted=node.name)
                )
            else:
                function = self.invoke(self.value(decorator), [function])
        return function

    def _function(self, number: int, call: Call) -> Value:
        state = self.state
        thing = state.things[number]
        assert thing.code is not None
        if self.returning is not None and self.returning[0] == thing.code:
            (_, result, state.is_certain), self.returning = self.returning, None
            return result
        parent, scope, defaults = self.closures.get(number) or self._live(number, thing.code)
        if scope is None:
            return self.lose_sight(f"`{thing.code.name}` is not followed", *call.given())
        source = self.sources.get(thing.code.path)
        if name := protected_name(
            scope, self.sources.site(thing.code.path), source.lines, self.policy
        ):
            self._custom(name, call)
        is_tainted = state.has_spread or either(
            state.control, call.chosen, *map(state.deep, call.given())
        )
        if scope in self.calls or len(self.calls) >= (
            _DEEPEST if is_tainted or number in self.closures else _DEEPEST_CLEAN
        ):
            return self.lose_sight(f"`{thing.code.name}` is too deep to follow", *call.given())
        frame = self.new_frame(scope, thing.code.path, thing.space or 0, parent)
        control, is_certain, jumps, raised = (
            state.control,
            state.is_certain,
            self.jumps,
            len(self.raised),
        )
        state.control = either(control, call.chosen)
        state.is_certain = is_certain and call.is_sure and not _is_lazy(scope, call)
        self.calls.append(scope)
        try:
            with self.inside(frame):
                self.line = scope.first_line
                self._bind_parameters(scope, call, defaults)
                result = self.run_body(frame, ())
        finally:
            self.calls.pop()
        if len(self.raised) == raised:
            self.state.control, self.state.is_certain, self.jumps = control, is_certain, jumps
        else:
            self.state.control = either(control, possibly(self.state.control))
        return result

    def run_body(self, frame: Frame, path: Any) -> Value:
        assert frame.scope is not None
        node = frame.scope.node
        try:
            if isinstance(node, ast.Lambda):
                value = self.value(node.body)
            else:
                self.block(node.body, path)
                value = constant(None)
            frame.returns.append((self.state, value.under(self.state.control)))
        except NoWayOn:
            pass
        state: State | None = merged(*(each for each, _ in frame.returns))
        if state is None and not frame.yields:
            raise NoWayOn
        self.state = state or self.state
        result = join_all(each for _, each in frame.returns)
        if _yields(frame.scope):
            items = objects.container(
                self.state, "sequence", {ANY: join_all(frame.yields, PLAIN).blurred()}
            )
            return items.under(possibly(result.taint))
        return result

    def _live(self, number: int, code: Code) -> tuple[Frame, Scope | None, dict[str, Value]]:
        thing, scopes = self.state.things[number], self.sources.scopes(code)
        cells = frozenset(thing.members)
        parent = Frame(number, None, code.path, thing.space or 0, None, cells, cells)
        return parent, scopes[0] if len(scopes) == 1 else None, {}

    def _bind_parameters(self, scope: Scope, call: Call, defaults: dict[str, Value]) -> None:
        args, state = scope.node.args, self.state
        positional = [*args.posonlyargs, *args.args]
        given = {
            **{each.arg: value for each, value in zip(positional, call.args, strict=False)},
            **call.keywords,
        }
        spread = join_all(call.spread).blurred() if call.spread else None
        written = dict(
            zip([each.arg for each in positional[::-1]], args.defaults[::-1], strict=False)
        )
        written |= {
            each.arg: value for each, value in zip(args.kwonlyargs, args.kw_defaults, strict=True)
        }
        values = {}
        for name in (each.arg for each in [*positional, *args.kwonlyargs]):
            literal = written.get(name)
            default = defaults.get(name) or (
                constant(literal.value) if isinstance(literal, ast.Constant) else OPAQUE
            )
            values[name] = given.pop(name, join(spread, default) if spread else default)
        rest = {str(n): each for n, each in enumerate(call.args[len(positional) :])}
        more = {repr(name): each for name, each in given.items()}
        for star, kind, members in ((args.vararg, "sequence", rest), (args.kwarg, "dict", more)):
            if star is not None:
                values[star.arg] = objects.container(
                    state, kind, members | ({ANY: spread} if spread else {})
                )
        for name, value in values.items():
            taint = self.along(value.taint, f"comes into {scope.name}() as `{name}`")
            state.write(
                self.frame.owner,
                mangle(name, scope.class_name),
                Value(value.things, value.constant, taint),
            )

    def _custom(self, name: str, call: Call) -> None:
        taint = either(self.state.control, call.chosen, *map(self.state.deep, call.given()))
        if taint is not None:
            self.find("custom", name, call.node, taint, call.is_sure)

    def enter(self, manager: Value) -> Value:
        state = self.state
        method = objects.special(state, manager, "__enter__") or objects.special(
            state, manager, "__aenter__"
        )
        if method is not None:
            return self.invoke(method, [manager])
        is_generator = state.things[manager.only or 0].kind == "sequence"
        return state.element(manager) if is_generator else manager

    def leave(self, manager: Value) -> None:
        state = self.state
        method = objects.special(state, manager, "__exit__") or objects.special(
            state, manager, "__aexit__"
        )
        if method is not None:
            self.invoke(method, [manager, *[Value(taint=possibly(self.inputs))] * 3])
        elif state.things[manager.only or 0].kind != "object":
            self.lose_sight("a context manager is not known", manager)


def _yields(scope: Scope) -> bool:
    return any(
        isinstance(node, (ast.Yield, ast.YieldFrom)) for step in scope.steps for node in step.nodes
    )


def _is_lazy(scope: Scope, call: Call) -> bool:
    return isinstance(scope.node, ast.AsyncFunctionDef) or _yields(scope)

"""Check each protected operation, as it is about to run, against the plan of its step."""

from __future__ import annotations

import ast
import functools
import io
import sys
import types
from types import FrameType
from typing import TYPE_CHECKING, Any, Callable

from heal_guard.effects import conditions, streams, table
from heal_guard.effects.lookup import (
    OPERATIONS,
    Callee,
    Operation,
    identify,
    owners_of,
    package_of,
    shown_name,
)
from heal_guard.effects.table import Row
from heal_guard.resolve import MISSING, UNKNOWN, is_a, is_known, peek, qualified_name
from heal_guard.secret_names import is_secret_name
from heal_guard.taint.arguments import Arguments, as_planned, in_frame, in_source
from heal_guard.taint.evaluation import Evaluation
from heal_guard.taint.host import Reached
from heal_guard.taint.plan import Call, Plan
from heal_guard.taint.values import ATOMS, CONTAINERS, Taint, Value

if TYPE_CHECKING:
    from heal_guard.taint.activation import Activation
    from heal_guard.taint.tracker import Tracker, Way

AUTH_HEADERS = ("authorization", "proxy-authorization", "cookie", "x-api-key")
_HARMLESS = frozenset([*ATOMS, *CONTAINERS])  # a method of theirs may be named like an operation
_LEAVING = ("__exit__", "__aexit__", "__del__", "__call__")


class Sentry:
    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker

    def on_native(
        self, frame: FrameType, function: Any, receiver: Any, first: Any = UNKNOWN
    ) -> None:
        """`frame` is about to call a native function. `first` is its first argument, if known."""
        if type(receiver) in _HARMLESS:
            return
        callee = identify(function, receiver)
        operation = OPERATIONS.find(callee)
        if operation is not None and not self._tracker.host.is_own(frame):
            self._check(frame, None, operation, callee, receiver, function, first)

    def on_library(self, frame: FrameType) -> None:
        """A library's function has started."""
        code = frame.f_code
        package, receiver = package_of(frame.f_globals.get("__name__")), MISSING
        callee = Callee(package, code.co_name)
        if code.co_argcount and code.co_varnames[0] in ("self", "cls"):
            receiver = frame.f_locals.get(code.co_varnames[0], MISSING)
            callee = Callee(
                package,
                code.co_name,
                owners_of(receiver if is_a(receiver, type) else type(receiver)),
            )
        operation = OPERATIONS.find(callee)
        if operation is not None and frame.f_back is not None:
            self._check(frame.f_back, frame, operation, callee, receiver, None, UNKNOWN)

    def _check(
        self,
        caller: FrameType,
        started: FrameType | None,
        operation: Operation,
        callee: Callee,
        receiver: Any,
        function: Any,
        first: Any,
    ) -> None:
        tracker, row = self._tracker, operation.row
        way = tracker.way_up(caller)
        heal = tracker.thread.heal if way.is_from_heal else None
        if heal is None and (way.owner is None or way.is_ours):
            return
        if way.libraries and (
            _is_bookkeeping(way) or (row.direct_only and not _only_wraps(way, row))
        ):
            return
        state = heal.state if heal else tracker.sync(way.owner)  # type: ignore[arg-type]
        tracker.refresh(state) if heal is None else None
        plan = heal.plan if heal else state.plan
        if plan is None or any(id(frame) in plan.judged for frame in way.libraries):
            return
        plan.judged.discard(id(started))
        calls = _calls_of(plan, way, callee, receiver)
        call, taint = self._first_tainted(state, plan, calls, way, row)
        taint = heal.origin if heal else taint or tracker.ended
        if taint is None:
            return
        planned = call if call is not None and not way.libraries else None
        if started is not None:
            argument, shown = in_frame(started, receiver)
        elif way.libraries:
            argument, shown = in_source(
                tracker.host.calls_at(caller), caller, function, receiver, first
            )
        else:
            argument, shown = as_planned(planned, receiver, first)
        kind = self._kind(row, argument, taint)
        line = getattr(call.node, "lineno", plan.step.line) if call and not heal else plan.step.line
        mark = (call and call.node, kind)
        # A library may write a thousand times for one call of the program's.
        is_judged = (
            kind in plan.judged
            if way.libraries
            else call and not call.repeats and mark in plan.judged
        )
        if kind is None or is_judged:
            return
        plan.judged.update([mark, kind, id(started)])
        self._reach(kind, operation.name, state, line, shown, taint, heal is not None)

    def _kind(self, row: Row, argument: Arguments, taint: Taint) -> str | None:
        def given(name: str, position: int) -> Any:
            found = argument(name, position)
            return (
                sys.stdout
                if row.when == "printed" and (found is MISSING or found is None)
                else found
            )

        def place_of(stream: Any) -> str:
            place, inner = streams.destination(stream)
            if place == streams.MEMORY:
                self._tracker.heap.taint_whole(inner, taint)
            return place

        return conditions.kind_of(row, given, place_of)

    def _first_tainted(
        self, state: Activation, plan: Plan, calls: list[Call], way: Way, row: Row
    ) -> tuple[Call | None, Taint | None]:
        outermost = way.libraries[-1] if way.libraries else None
        if outermost is not None and not calls and outermost.f_code.co_name in _LEAVING:
            manager = self._tracker.heap.shadows.get(id(outermost.f_locals.get("self")))
            taint = next(iter(state.managers.values()), None)
            return None, taint or state.inherited or (manager.whole if manager else None)
        for call in calls:
            taint = self._taint_of(call, plan, row.kind, bool(way.libraries))
            if taint is not None:
                return call, taint
        return next(iter(calls), None), state.control or plan.extra

    def _taint_of(self, call: Call, plan: Plan, kind: str, is_within: bool) -> Taint | None:
        members, receiver = self._tracker.members, call.receiver
        keywords = [
            each for name, each in call.keywords.items() if name not in table.INERT_ARGUMENTS
        ]
        values = [*call.args, *keywords, *call.spread]
        taint = call.control or members.any_deep(values)
        if receiver is not None:
            # A connection or a file is the same one, whatever has gone through it.
            is_handle = (
                is_known(receiver.obj)
                and kind in ("sql", "write")
                and (not is_within or _is_logger(receiver.obj))
            )
            taint = taint or (receiver.taint if is_handle else members.deep(receiver))
            taint = taint or self._configuration(receiver.obj)
        if is_within or any(map(self._runs_code, values)):
            taint = taint or members.any_deep(plan.late.get(None, ())) or plan.late_shape
        return taint

    def _configuration(self, logger: Any) -> Taint | None:
        """What a logger writes, and where, depends on its parents and their handlers."""
        parts = [logger] if type(logger).__module__ == "logging" else []
        for part in parts:
            handlers, parent = peek(part, "handlers"), peek(part, "parent")
            parts += [
                *(handlers if type(handlers) is list else ()),
                *[parent] * is_a(parent, type(logger)),
            ]
        shadows = filter(None, (self._tracker.heap.shadows.get(id(part)) for part in parts))
        return next(filter(None, (each.whole for each in shadows)), None)

    def _reach(
        self,
        kind: str,
        name: str,
        state: Activation,
        line: int,
        shown: Callable[[], Any],
        taint: Taint,
        is_by_heal: bool,
    ) -> None:
        host = self._tracker.host
        is_by_heal = is_by_heal or self._tracker.thread.heal is not None
        if not host.is_passed(kind, name, state.frame, line):
            host.decide(Reached(kind, name, state.frame, line, shown(), taint, is_by_heal))

    def _reach_now(
        self,
        ev: Evaluation,
        node: Any,
        kind: str,
        name: str,
        values: list[Value],
        taint: Taint | None,
    ) -> None:
        """For an operation that gives no event of its own."""
        taint = taint or self._tracker.ended
        if taint is None or ev.is_quiet or (node, kind) in ev.plan.judged:
            return
        ev.plan.judged.add((node, kind))
        line = getattr(node, "lineno", ev.plan.step.line)
        self._reach(
            kind, name, ev.state, line, lambda: [("", each.obj) for each in values], taint, False
        )

    def on_planned(self, ev: Evaluation, call: Call, callee: Callee) -> None:
        policy = self._tracker.host.policy
        if policy.functions:
            name = qualified_name(call.function)
            if name and policy.named(name) and OPERATIONS.find(callee) is None:
                self._reach_now(
                    ev,
                    call.node,
                    "custom",
                    name,
                    call.args,
                    self._taint_of(call, ev.plan, "", False),
                )
        is_native_class = (
            is_a(call.function, type)
            and type(peek(call.function, "__init__")) is not types.FunctionType
        )
        is_starred = isinstance(call.node, ast.Call) and any(
            isinstance(each, ast.Starred) for each in call.node.args
        )
        is_native = not is_a(call.function, (type, types.FunctionType, types.MethodType))
        heal = self._tracker.thread.heal
        # No event comes for these, or not on every Python.
        is_unseen = (
            call.is_indirect or (is_starred and call.is_certain) or (heal and heal.plan is ev.plan)
        )
        if is_native_class or (is_native and is_unseen):
            self._check_planned(ev, call, callee)

    def _check_planned(self, ev: Evaluation, call: Call, callee: Callee) -> None:
        operation = OPERATIONS.find(callee)
        taint = operation and self._taint_of(call, ev.plan, operation.row.kind, False)
        if operation is not None and taint is not None:
            receiver = call.receiver.obj if call.receiver else MISSING
            kind = self._kind(operation.row, as_planned(call, receiver, UNKNOWN)[0], taint)
            if kind is not None:
                self._reach_now(ev, call.node, kind, operation.name, call.args, taint)

    def on_handed(self, ev: Evaluation, call: Call) -> None:
        """In `map(os.remove, paths)` or `submit(shutil.rmtree, path)`, we will not see the call."""
        for node, value in zip(getattr(call.node, "args", ()), call.args):
            self._check_handed_method(ev, call, node, value)
        for each in getattr(call.node, "keywords", ()):
            self._check_handed_method(
                ev, call, each.value, call.keywords.get(each.arg, Value(None))
            )
        for value in [*call.args, *call.keywords.values()]:
            function = value.obj.func if type(value.obj) is functools.partial else value.obj
            if value.draft is not None and value.draft.kind is functools.partial:
                function = value.draft.parts["func"].obj
            if (
                function is UNKNOWN
                or not callable(function)
                or self._tracker.handover.key_of(function)
            ):
                continue
            callee = identify(function)
            operation = OPERATIONS.find(callee)
            if operation is not None and (
                not operation.row.when or operation.row.subject == "self"
            ):
                inner = call.of(function, [each for each in call.args if each is not value], value)
                inner.receiver = (
                    Value(peek(function, "__self__"), value.taint) if callee.owners else None
                )
                inner.spread = (
                    [*call.spread, value]
                    if value.obj is not function or value.taint
                    else call.spread
                )
                self._check_planned(ev, inner, callee)

    def _check_handed_method(self, ev: Evaluation, call: Call, node: ast.AST, value: Value) -> None:
        """A method of an object that is not made yet can only be told by its name."""
        name = getattr(node, "attr", "")
        if value.obj is UNKNOWN and name in table.TELLING_METHODS:
            taint = call.control or self._tracker.members.any_deep(call.inputs())
            self._reach_now(ev, call.node, OPERATIONS.kinds_of_method(name)[0], name, [], taint)

    def on_late_input(self, state: Activation, is_unseen: bool = False) -> None:
        """In `file.writelines(lines())`, the operation is under way when the taint comes."""
        assert state.plan is not None
        for call in state.plan.calls:
            if call.code is None and (is_unseen or any(map(self._runs_code, call.args))):
                receiver = call.receiver.obj if call.receiver else MISSING
                ev = Evaluation(self._tracker, state, state.plan)
                if call.is_resolved:
                    self._check_planned(
                        ev,
                        call,
                        identify(call.function, receiver if is_known(receiver) else MISSING),
                    )
                elif call.name in table.TELLING_METHODS:
                    kind = OPERATIONS.kinds_of_method(call.name)[0]
                    self._reach_now(
                        ev,
                        call.node,
                        kind,
                        call.name,
                        call.args,
                        self._taint_of(call, state.plan, kind, False),
                    )

    def _runs_code(self, value: Value) -> bool:
        """Whether the program's code may run while an operation uses this argument."""
        is_object = is_known(value.obj) and type(value.obj) not in ATOMS
        return _is_lazy(value) or (is_object and self._tracker.is_programs_class(type(value.obj)))

    def on_own_function(self, state: Activation, way: Way) -> None:
        """A function that the developer protected has started."""
        tracker, unit = self._tracker, state.unit
        values = [state.read(name) for name in unit.parameters]
        taint = state.inherited or tracker.members.any_deep(values) or tracker.ended
        if taint is not None:
            heal = tracker.thread.heal if way.is_from_heal else None
            outer = heal.state if heal else tracker.states.get(way.owner, state)  # type: ignore[arg-type]
            shown = [(name, value.obj) for name, value in zip(unit.parameters, values)]
            line = heal.plan.step.line if heal else outer.frame.f_lineno or 0
            self._reach("custom", unit.protected_as, outer, line, lambda: shown, taint, False)

    def on_store(self, ev: Evaluation, node: Any, owner: Value, key: Value, value: Value) -> None:
        obj, name = owner.obj, key.obj
        if obj is sys.path or (obj is sys and name in ("path", "meta_path", "path_hooks")):
            self.on_change(ev, node, Value(sys.path, owner.taint), [key, value])
        elif (
            type(name) is str
            and type(obj).__name__ != "_Environ"
            and _holds_a_credential(ev, obj, name, value)
        ):
            taint = ev.control or owner.taint or self._tracker.members.deep(value)
            shown = (
                f"{type(obj).__name__}[{name!r}]"
                if hasattr(type(obj), "keys")
                else f"{type(obj).__name__}.{name}"
            )
            self._reach_now(ev, node, "credential", shown, [], taint)

    def on_change(self, ev: Evaluation, node: Any, owner: Value, values: list[Value]) -> None:
        if owner.obj is sys.path:
            taint = ev.control or owner.taint or self._tracker.members.any_deep(values)
            self._reach_now(ev, node, "environment", "sys.path", values, taint)

    def on_unmodelled(self, ev: Evaluation, call: Call, callee: Callee, taint: Taint) -> None:
        is_native = not is_a(call.function, (types.FunctionType, types.MethodType, type))
        if is_native and _is_third_party(callee.package) and OPERATIONS.find(callee) is None:
            self._reach_now(ev, call.node, "unknown-effect", shown_name(callee), call.args, taint)


def _holds_a_credential(ev: Evaluation, obj: Any, name: str, value: Value) -> bool:
    if name.lower() in AUTH_HEADERS and hasattr(type(obj), "keys"):
        return True
    is_by_heal = ev.tracker.thread.heal is not None and type(value.obj) in (str, bytes, tuple)
    is_librarys = (
        is_known(obj)
        and _is_third_party(package_of(type(obj).__module__))
        and not ev.tracker.is_programs_class(type(obj))
    )
    return (is_by_heal or is_librarys) and name != "tokens" and _is_secret_name(name)


_is_secret_name = functools.lru_cache(maxsize=1024)(is_secret_name)


@functools.lru_cache(maxsize=1024)
def _is_third_party(package: str) -> bool:
    """One that is installed, other than those whose functions only compute."""
    path = peek(sys.modules.get(package), "__file__")
    return type(path) is str and "-packages" in path and package not in ("numpy", "pandas", "scipy")


def _is_logger(obj: Any) -> bool:
    return package_of(type(obj).__module__) in ("logging", "sqlalchemy", "psycopg") or is_a(
        obj, io.IOBase
    )


def _is_lazy(value: Value) -> bool:
    return (
        value.code is not None
        or hasattr(type(value.obj), "__next__")
        or (value.draft is not None and value.draft.kind is None)
    )


def _is_bookkeeping(way: Way) -> bool:
    names = (f"{frame.f_globals.get('__name__')}.{frame.f_code.co_name}" for frame in way.libraries)
    return any(name.startswith(table.BOOKKEEPING) for name in names)


def _only_wraps(way: Way, row: Row) -> bool:
    """`os.environ.get` is the standard library's own way to `__getitem__`."""
    return row.kind == "secret" and all(
        frame.f_code.co_name in ("get", "getenv") for frame in way.libraries
    )


def _calls_of(plan: Plan, way: Way, callee: Callee, receiver: Any) -> list[Call]:
    """The planned calls that this operation may be, or be a part of."""
    calls = [call for call in plan.calls if call.code is None]
    name = way.libraries[-1].f_code.co_name if way.libraries else callee.name
    if way.libraries:
        receiver = way.libraries[-1].f_locals.get("self", MISSING)
    named = [call for call in calls if call.name == name]
    if receiver is not MISSING:
        named = [
            c
            for c in named
            if c.receiver is None or c.receiver.obj is UNKNOWN or c.receiver.obj is receiver
        ] or named
    if named or (way.libraries and name in _LEAVING[:3]):
        return named
    return (
        calls
        if way.libraries or way.is_from_heal
        else [call for call in calls if not call.is_resolved] or calls
    )

"""Say whether a protected operation depends on a heal, by the plan of its step.

The runtime's watch asks about each operation that it hears. Those that it cannot hear, such as a
store into `sys.path`, are found here as their step is planned.
"""

from __future__ import annotations

import ast
import functools
import io
import sys
import types
from types import FrameType
from typing import TYPE_CHECKING, Any, Sequence

from heal_guard.effects import conditions, streams, table
from heal_guard.effects.lookup import (
    OPERATIONS,
    Callee,
    identify,
    package_of,
    shown_name,
)
from heal_guard.effects.table import Row
from heal_guard.resolve import MISSING, UNKNOWN, is_a, is_known, peek, qualified_name
from heal_guard.secret_names import is_secret_name
from heal_guard.taint.evaluation import Evaluation
from heal_guard.taint.host import Dependence, Reached
from heal_guard.taint.plan import Call, Plan
from heal_guard.taint.values import ATOMS, Taint, Value

if TYPE_CHECKING:
    from heal_guard.taint.activation import Activation
    from heal_guard.taint.tracker import Tracker, Way

AUTH_HEADERS = ("authorization", "proxy-authorization", "cookie", "x-api-key")
_TO_STREAM = ("stream", "printed")
_LEAVING = ("__exit__", "__aexit__", "__del__", "__call__")


class Sentry:
    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker

    def dependence(
        self, frame: FrameType, kind: str, names: Sequence[str], receiver: Any, is_within: bool
    ) -> Dependence | None:
        """`frame` calls a function of one of these names, which is the operation or leads to it."""
        tracker = self._tracker
        owner = tracker.way_up(frame).owner
        if owner is None:
            return None
        state = tracker.sync(owner)
        tracker.refresh(state)
        plan = state.plan
        if plan is None:
            return None
        named = _calls_named(plan, names, receiver)
        call, taint = None, state.control or plan.extra
        if is_within and not named and names[0] in _LEAVING:
            manager = tracker.heap.shadows.get(id(receiver))
            taint = next(iter(state.managers.values()), None) or state.inherited
            taint = taint or (manager.whole if manager else None)
        for each in named or _calls_leading_on(plan, names, is_within):
            its = self._taint_of(each, plan, kind, is_within)
            if its is not None:
                call, taint = each, its
                break
        if taint is None:
            return None
        is_judged = kind in plan.judged
        if named:
            is_judged = call is not None and not call.repeats and (call.node, kind) in plan.judged
        line = getattr(call.node, "lineno", plan.step.line) if call else plan.step.line
        is_healed = functools.partial(self._is_healed, call, bool(named))
        is_under_branch = (call.control if call else state.control) is not None
        return Dependence(taint, line, is_healed, is_under_branch, is_judged, plan.judged)

    def _is_healed(self, call: Call | None, is_named: bool, position: int, keyword: str) -> bool:
        if call is None:
            return False
        if not is_named:
            return self._tracker.members.any_deep(call.inputs()) is not None
        given = call.receiver if keyword == "self" else call.argument(position, keyword)
        return self._tracker.members.any_deep([given] if given else call.spread) is not None

    def _kind(self, row: Row, call: Call) -> str | None:
        def given(name: str, position: int) -> Any:
            value = call.receiver if name == "self" else call.argument(position, name)
            if value is None and any(each.pick or each.taint for each in call.spread):
                return UNKNOWN if position >= 0 or call.spreads_keywords else MISSING
            return MISSING if value is None else value.obj

        return conditions.kind_of(row, given, lambda stream: streams.destination(stream)[0])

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

    def _reach_now(
        self,
        ev: Evaluation,
        node: Any,
        kind: str,
        name: str,
        values: list[Value] | Call,
        taint: Taint | None,
        row: Row | None = None,
    ) -> None:
        """For an operation that gives no event of its own."""
        if taint is None or ev.is_quiet or (node, kind) in ev.plan.judged:
            return
        ev.plan.judged.update([(node, kind), kind])
        line = getattr(node, "lineno", ev.plan.step.line)
        shown = _shown(values) if isinstance(values, Call) else [("", each.obj) for each in values]
        is_by_heal = self._tracker.thread.heal is not None
        reached = Reached(kind, name, ev.state.frame, line, shown, taint, is_by_heal)
        self._tracker.host.decide(reached, row)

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
        # Such as a native method that was bound before the heal.
        is_python = is_a(call.function, (types.FunctionType, types.MethodType)) or (
            is_a(call.function, type) and is_a(peek(call.function, "__init__"), types.FunctionType)
        )
        if not (is_python or self._tracker.host.is_watched(call.function)):
            self._check_planned(ev, call, callee, is_unheard=True)

    def _check_planned(
        self, ev: Evaluation, call: Call, callee: Callee, is_unheard: bool = False
    ) -> None:
        operation = OPERATIONS.find(callee)
        if operation is None:
            return
        row = operation.row
        if row.kind in ("write", "delete") and row.when not in _TO_STREAM and not is_unheard:
            return  # the watch hears what it does to files
        taint = self._taint_of(call, ev.plan, row.kind, False)
        kind = self._kind(row, call) if taint else None
        if kind is not None:
            self._reach_now(ev, call.node, kind, operation.name, call, taint, row)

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
                self._check_planned(ev, inner, callee, is_unheard=True)

    def _check_handed_method(self, ev: Evaluation, call: Call, node: ast.AST, value: Value) -> None:
        """A method of an object that is not made yet can only be told by its name."""
        name = getattr(node, "attr", "")
        if value.obj is UNKNOWN and name in table.TELLING_METHODS:
            taint = call.control or self._tracker.members.any_deep(call.inputs())
            row = OPERATIONS.rows_of_method(name)[0]
            self._reach_now(ev, call.node, row.kind, name, [], taint, row)

    def on_late_input(self, state: Activation) -> None:
        """In `file.writelines(lines())`, the operation is under way when the taint comes."""
        assert state.plan is not None
        for call in state.plan.calls:
            if call.code is None and any(map(self._runs_code, call.args)):
                receiver = call.receiver.obj if call.receiver else MISSING
                ev = Evaluation(self._tracker, state, state.plan)
                if call.is_resolved:
                    self._check_planned(
                        ev,
                        call,
                        identify(call.function, receiver if is_known(receiver) else MISSING),
                    )
                elif call.name in table.TELLING_METHODS:
                    row = OPERATIONS.rows_of_method(call.name)[0]
                    taint = self._taint_of(call, state.plan, row.kind, False)
                    self._reach_now(ev, call.node, row.kind, call.name, call, taint, row)

    def _runs_code(self, value: Value) -> bool:
        """Whether the program's code may run while an operation uses this argument."""
        is_object = is_known(value.obj) and type(value.obj) not in ATOMS
        return _is_lazy(value) or (is_object and self._tracker.is_programs_class(type(value.obj)))

    def on_own_function(self, state: Activation, way: Way) -> None:
        """A function that the developer protected has started."""
        tracker, unit = self._tracker, state.unit
        values = [state.read(name) for name in unit.parameters]
        taint = state.inherited or tracker.members.any_deep(values)
        if taint is not None:
            heal = tracker.thread.heal if way.is_from_heal else None
            outer = heal.state if heal else tracker.states.get(way.owner, state)  # type: ignore[arg-type]
            shown = [(name, value.obj) for name, value in zip(unit.parameters, values)]
            line = heal.plan.step.line if heal else outer.frame.f_lineno or 0
            is_by_heal = tracker.thread.heal is not None
            tracker.host.decide(
                Reached("custom", unit.protected_as, outer.frame, line, shown, taint, is_by_heal)
            )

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


def _shown(call: Call) -> list[tuple[str, Any]]:
    receiver = [("self", call.receiver.obj)] if call.receiver else []
    named = [(name, each.obj) for name, each in call.keywords.items()]
    return [*receiver, *(("", each.obj) for each in call.args), *named]


def _calls_named(plan: Plan, names: Sequence[str], receiver: Any) -> list[Call]:
    named = [call for call in plan.calls if call.code is None and call.name in names]
    same = [
        call
        for call in named
        if call.receiver is None or call.receiver.obj is UNKNOWN or call.receiver.obj is receiver
    ]
    return named if receiver is MISSING else same or named


def _calls_leading_on(plan: Plan, names: Sequence[str], is_within: bool) -> list[Call]:
    """The planned calls that may have led to a function which the step does not name."""
    calls = [call for call in plan.calls if call.code is None]
    if is_within:
        return [] if names[0] in _LEAVING[:3] else calls
    return [call for call in calls if not call.is_resolved] or calls

"""Find, as a step is planned, the protected operations that the runtime's watch cannot hear.

Those are stores into `sys.path` and of credentials, functions that the developer protected, and
operations that are handed to another thread or are under way when taint comes to them.
"""

from __future__ import annotations

import ast
import functools
import io
import sys
import types
from typing import Any

from heal_guard.effects import classes, conditions, streams, table
from heal_guard.effects.lookup import (
    OPERATIONS,
    Callee,
    identify,
    owners_of,
    package_of,
    shown_name,
)
from heal_guard.effects.table import Row
from heal_guard.resolve import MISSING, UNKNOWN, is_a, is_known, peek, qualified_name
from heal_guard.secret_names import is_secret_name
from heal_guard.taint.host import Reached
from heal_guard.taint.models.evaluation import Evaluation
from heal_guard.taint.state.plan import Call
from heal_guard.taint.values import ATOMS, Taint, Value

AUTH_HEADERS = ("authorization", "proxy-authorization", "cookie", "x-api-key")
_TO_STREAM = ("stream", "printed")


def _kind(row: Row, call: Call) -> str | None:
    def given(name: str, position: int) -> Any:
        value = call.receiver if name == "self" else call.argument(position, name)
        if value is None and any(each.pick or each.taint for each in call.spread):
            return UNKNOWN if position >= 0 or call.spreads_keywords else MISSING
        return MISSING if value is None else value.obj

    return conditions.kind_of(row, given, lambda stream: streams.destination(stream)[0])


def taint_of(ev: Evaluation, call: Call, kind: str, is_within: bool) -> Taint | None:
    plan = ev.plan
    members, receiver = ev.members, call.receiver
    keywords = [each for name, each in call.keywords.items() if name not in table.INERT_ARGUMENTS]
    values = [*call.args, *keywords, *call.spread]
    taint = call.control or members.any_deep(values)
    if receiver is not None:
        # A connection or a file is the same one, whatever has gone through it.
        is_handle = kind in ("sql", "write") and _is_handle(receiver.obj)
        taint = taint or (receiver.taint if is_handle else members.deep(receiver))
        parts = logging_parts(receiver.obj) if type(receiver.obj).__module__ == "logging" else []
        taint = taint or next(filter(None, map(ev.heap.whole, parts)), None)
    if is_within or any(_runs_code(ev, each) for each in values):
        taint = taint or members.any_deep(plan.late.get(None, ())) or plan.late_shape
    return taint


def _reach_now(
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
    is_by_heal = ev.store.thread.heal is not None
    reached = Reached(kind, name, ev.state.frame, line, shown, taint, is_by_heal)
    ev.store.host.decide(reached, row)


def on_planned(ev: Evaluation, call: Call, callee: Callee) -> None:
    policy = ev.store.host.policy
    if policy.functions:
        name = qualified_name(call.function)
        if name and policy.named(name) and OPERATIONS.find(callee) is None:
            _reach_now(
                ev,
                call.node,
                "custom",
                name,
                call.args,
                taint_of(ev, call, "", False),
            )
    if _is_unheard(ev, call.function):
        _check_planned(ev, call, callee, is_unheard=True)


def _is_unheard(ev: Evaluation, function: Any) -> bool:
    """Whether it is a native method that was looked up before the watch could wrap it."""
    inner = function.__func__ if is_a(function, types.MethodType) else function
    if is_a(inner, types.FunctionType):
        # In `db.execute(healed())`, the statement has the method before the heal runs.
        is_wrapper = ev.store.host.is_watched(inner) and peek(inner, "__wrapped__") is MISSING
        return is_wrapper and ev.plan.is_joined_late
    is_python_class = is_a(inner, type) and is_a(peek(inner, "__init__"), types.FunctionType)
    return not (is_python_class or ev.store.host.is_watched(inner))


def on_unresolved(ev: Evaluation, call: Call) -> None:
    """A method of an object that cannot be seen can only be told by its name."""
    if call.name in table.TELLING_METHODS:
        row = OPERATIONS.rows_of_method(call.name)[0]
        if not _changes_a_path(row):
            taint = taint_of(ev, call, row.kind, False)
            _reach_now(ev, call.node, row.kind, call.name, call, taint, row)


def _changes_a_path(row: Row) -> bool:
    """The watch hears such an operation by its audit event, whoever has looked it up."""
    return row.kind in ("write", "delete") and row.when not in _TO_STREAM


def _check_planned(ev: Evaluation, call: Call, callee: Callee, is_unheard: bool = False) -> None:
    operation = OPERATIONS.find(callee)
    if operation is None:
        return
    row = operation.row
    if _changes_a_path(row) and not is_unheard:
        return  # the watch hears what it does to files
    taint = taint_of(ev, call, row.kind, False)
    kind = _kind(row, call) if taint else None
    if kind is not None:
        _reach_now(ev, call.node, kind, operation.name, call, taint, row)


def on_handed(ev: Evaluation, call: Call) -> None:
    """In `map(os.remove, paths)` or `submit(shutil.rmtree, path)`, we will not see the call."""
    for node, value in zip(getattr(call.node, "args", ()), call.args):
        _check_handed_method(ev, call, node, value)
    for each in getattr(call.node, "keywords", ()):
        _check_handed_method(ev, call, each.value, call.keywords.get(each.arg, Value(None)))
    for value in [*call.args, *call.keywords.values()]:
        function = value.obj.func if type(value.obj) is functools.partial else value.obj
        if value.draft is not None and value.draft.kind is functools.partial:
            function = value.draft.parts["func"].obj
        if function is UNKNOWN or not callable(function) or ev.store.deferred.key_of(function):
            continue
        callee = identify(function)
        operation = OPERATIONS.find(callee)
        if operation is not None and (not operation.row.when or operation.row.subject == "self"):
            inner = call.of(function, [each for each in call.args if each is not value], value)
            inner.receiver = (
                Value(peek(function, "__self__"), value.taint) if callee.owners else None
            )
            inner.spread = (
                [*call.spread, value] if value.obj is not function or value.taint else call.spread
            )
            _check_planned(ev, inner, callee, is_unheard=True)


def _check_handed_method(ev: Evaluation, call: Call, node: ast.AST, value: Value) -> None:
    """A method of an object that is not made yet can only be told by its name."""
    name = getattr(node, "attr", "")
    if value.obj is UNKNOWN and name in table.TELLING_METHODS:
        taint = call.control or ev.members.any_deep(call.inputs())
        row = OPERATIONS.rows_of_method(name)[0]
        _reach_now(ev, call.node, row.kind, name, [], taint, row)


def on_late_input(ev: Evaluation) -> None:
    """In `file.writelines(lines())`, the operation is under way when the taint comes."""
    for call in ev.plan.calls:
        if call.code is None and any(_runs_code(ev, each) for each in call.args):
            receiver = call.receiver.obj if call.receiver else MISSING
            if call.is_resolved:
                _check_planned(
                    ev,
                    call,
                    identify(call.function, receiver if is_known(receiver) else MISSING),
                )
            else:
                on_unresolved(ev, call)


def _runs_code(ev: Evaluation, value: Value) -> bool:
    """Whether the program's code may run while an operation uses this argument."""
    is_object = is_known(value.obj) and type(value.obj) not in ATOMS
    return _is_lazy(value) or (is_object and ev.program.is_programs_class(type(value.obj)))


def on_store(ev: Evaluation, node: Any, owner: Value, key: Value, value: Value) -> None:
    obj, name = owner.obj, key.obj
    if obj is sys.path or (obj is sys and name in ("path", "meta_path", "path_hooks")):
        on_change(ev, node, Value(sys.path, owner.taint), [key, value])
    elif (
        type(name) is str
        and type(obj).__name__ != "_Environ"
        and _holds_a_credential(ev, obj, name, value)
    ):
        taint = ev.control or owner.taint or ev.members.deep(value)
        shown = (
            f"{type(obj).__name__}[{name!r}]"
            if hasattr(type(obj), "keys")
            else f"{type(obj).__name__}.{name}"
        )
        _reach_now(ev, node, "credential", shown, [], taint)


def on_change(ev: Evaluation, node: Any, owner: Value, values: list[Value]) -> None:
    if owner.obj is sys.path:
        taint = ev.control or owner.taint or ev.members.any_deep(values)
        _reach_now(ev, node, "environment", "sys.path", values, taint)


def on_unmodelled(ev: Evaluation, call: Call, callee: Callee, taint: Taint) -> None:
    is_native = not is_a(call.function, (types.FunctionType, types.MethodType, type))
    if is_native and _is_third_party(callee.package) and OPERATIONS.find(callee) is None:
        _reach_now(ev, call.node, "unknown-effect", shown_name(callee), call.args, taint)


def _holds_a_credential(ev: Evaluation, obj: Any, name: str, value: Value) -> bool:
    if name.lower() in AUTH_HEADERS and hasattr(type(obj), "keys"):
        return True
    is_by_heal = ev.store.thread.heal is not None and type(value.obj) in (str, bytes, tuple)
    is_librarys = (
        is_known(obj)
        and _is_third_party(package_of(type(obj).__module__))
        and not ev.program.is_programs_class(type(obj))
    )
    return (is_by_heal or is_librarys) and name != "tokens" and _is_secret_name(name)


_is_secret_name = functools.lru_cache(maxsize=1024)(is_secret_name)


@functools.lru_cache(maxsize=1024)
def _is_third_party(package: str) -> bool:
    """One that is installed, other than those whose functions only compute."""
    path = peek(sys.modules.get(package), "__file__")
    return type(path) is str and "-packages" in path and package not in ("numpy", "pandas", "scipy")


def _is_handle(obj: Any) -> bool:
    package, name = owners_of(type(obj))[0]
    is_cursor = name.lower().endswith("cursor") or package in ("logging", "sqlalchemy", "psycopg")
    return is_cursor or classes.is_handle(obj) or is_a(obj, io.IOBase)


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


def logging_parts(logger: Any) -> list[Any]:
    """A logger, or else the root one, with its parents and all their handlers."""
    if type(logger).__name__ == "LoggerAdapter":
        logger = peek(logger, "logger")
    parts = [logger if is_known(logger) else peek(sys.modules.get("logging"), "root")]
    for part in parts:
        handlers, parent = peek(part, "handlers"), peek(part, "parent")
        parts += handlers if type(handlers) is list else ()
        parts += [parent] if is_known(parent) and parent is not None else ()
    return parts

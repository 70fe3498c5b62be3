"""The real arguments of an operation, for its condition and to show: from wherever they are."""

from __future__ import annotations

import ast
from types import FrameType
from typing import Any, Callable

from heal_guard.resolve import MISSING, UNKNOWN, is_known, peek, resolve
from heal_guard.taint.plan import Call
from heal_guard.taint.values import Value

# Gives an argument by keyword and position.
Arguments = Callable[[str, int], Any]


def as_planned(call: Call | None, receiver: Any, first: Any) -> tuple[Arguments, Callable[[], Any]]:
    def argument(name: str, position: int) -> Any:
        if name == "self":
            return receiver
        if call is None:
            return first if position == 0 else UNKNOWN
        value = call.argument(position, name)
        if value is None:
            may_be_spread = position >= 0 or call.spreads_keywords
            is_hidden = may_be_spread and any(each.pick or each.taint for each in call.spread)
            return UNKNOWN if is_hidden else MISSING
        is_first = position == 0 and call.args and value.obj is UNKNOWN and first is not UNKNOWN
        return first if is_first else _plain(value)

    def shown() -> list[tuple[str, Any]]:
        given = [("", argument("", n)) for n in range(len(call.args) if call else 0)]
        named = [(name, _plain(each)) for name, each in call.keywords.items()] if call else []
        return [("self", receiver)] * (receiver is not MISSING) + given + named

    return argument, shown


def _plain(value: Value) -> Any:
    """The value, with a container that is not made yet built from its parts."""
    draft = value.draft
    if draft is None or not draft.is_whole or draft.kind not in (list, tuple, dict):
        return value.obj
    parts = {key: _plain(part) for key, part in draft.parts.items()}
    return parts if draft.kind is dict else draft.kind(parts.values())


def in_frame(frame: FrameType, receiver: Any) -> tuple[Arguments, Callable[[], Any]]:
    code, variables = frame.f_code, dict(frame.f_locals)
    names = [name for name in code.co_varnames[: code.co_argcount] if name not in ("self", "cls")]

    def argument(name: str, position: int) -> Any:
        if name == "self":
            return receiver
        return variables.get(
            name if name in variables or not 0 <= position < len(names) else names[position],
            MISSING,
        )

    def shown() -> list[tuple[str, Any]]:
        given = [
            (name, variables[name])
            for name in code.co_varnames
            if name in variables and name != "cls"
        ]
        return [
            (name, each)
            for name, each in given
            if each is not None
            and each is not False
            and not (type(each) in (tuple, dict) and not each)
        ][:6]

    return argument, shown


def in_source(
    calls: list[ast.Call], frame: FrameType, function: Any, receiver: Any, first: Any
) -> tuple[Arguments, Callable[[], Any]]:
    """A library calls a native function: no event has the arguments, so read them from its line."""
    spaces = dict(frame.f_locals), frame.f_globals, frame.f_builtins

    def find(node: ast.AST) -> Any:
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
            sides = find(node.left), find(node.right)
            return "".join(sides) if all(type(each) is str for each in sides) else UNKNOWN
        found = resolve(node, lambda name: next((s[name] for s in spaces if name in s), UNKNOWN))
        return found if is_known(found) else UNKNOWN

    name = peek(function, "__name__")
    node = next(
        (
            c
            for c in calls
            if getattr(c.func, "attr", None) == name or peek(find(c.func), "__name__") == name
        ),
        None,
    )
    call = None
    if node is not None:
        call = Call(node, function, "", None)
        call.args = [Value(find(each)) for each in node.args]
        call.keywords = {each.arg: Value(find(each.value)) for each in node.keywords if each.arg}
    return as_planned(call, receiver, first)

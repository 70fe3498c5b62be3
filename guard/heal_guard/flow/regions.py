"""How far a branch's influence lasts: until every way through it has met the others again."""

from __future__ import annotations

import ast
from typing import Iterable, NamedTuple

from heal_guard.flow.outline import Attempt, Scope, Step

_EXITS = ("exit", "_exit", "abort", "quit")
_BROAD = frozenset(["Exception", "BaseException"])
_NEVER_FROM_DATA = frozenset(["KeyboardInterrupt", "CancelledError", "GeneratorExit", ""])

# The errors that a value can bring about. An explicit `raise` may be anything.
ANY_ERROR = "any"
_CAUGHT_BY = {
    "lookup": {"KeyError", "IndexError", "LookupError"},
    "arithmetic": {"ZeroDivisionError", "ArithmeticError"},
    "attribute": {"AttributeError"},
    "value": {"ValueError", "TypeError", "UnicodeError", "UnicodeDecodeError", "UnicodeEncodeError"}
    | {"JSONDecodeError", "InvalidOperation", "StopIteration"},
    "file": {"OSError", "IOError", "FileNotFoundError", "PermissionError", "IsADirectoryError"},
}


class Region(NamedTuple):
    """The steps of one scope from `start` to before `end`."""

    start: int
    end: int
    returns: bool = False  # whether it decides what the frame returns
    raises: bool = False  # whether it decides if an error leaves the frame
    yields: bool = False


def of_branch(step: Step) -> Region:
    """For an `if`, `while`, `for`, `match` or `assert`."""
    if isinstance(step.node, ast.Assert):
        return _widened(step.scope, step.number + 1, step.number + 1, [step], step)
    start = step.number + (not isinstance(step.node, ast.While) and step.kind != "item")
    return _widened(step.scope, start, step.end, step.scope.steps[start : step.end], step)


def of_attempt(step: Step, attempt: Attempt) -> Region:
    """For a step that may, or may not, raise what `attempt` catches."""
    start = min(step.number + 1, attempt.end)
    start = min(start, max(attempt.start, _outermost(step, attempt.start)))
    return _widened(step.scope, start, attempt.end, step.scope.steps[start : attempt.end], step)


def skipped_by(step: Step, jump: str) -> Region:
    """What a heal leaves out when it ends with this jump."""
    loop = step if step.kind == "item" else step.loop
    if jump in ("continue", "break") and loop is not None:
        start = loop.number if jump == "break" else step.number
        return Region(start, loop.end if jump == "break" else loop.body_end)
    if jump in ("return", "raise"):
        return Region(min(step.number, _outermost(step)), len(step.scope.steps))
    return Region(step.number, step.end)


def beyond(step: Step, skipped: Region) -> Region | None:
    """What runs only because a `break` or a `return` was among the skipped steps."""
    region = _widened(step.scope, skipped.start, skipped.end, [], step)
    loop = step if step.kind == "item" else step.loop
    is_within_turn = loop is not None and region.start > loop.number and region.end <= loop.body_end
    return None if region[:2] == skipped[:2] or (is_within_turn and not region.returns) else region


def catching(step: Step, errors: Iterable[str]) -> Attempt | None:
    """The nearest `try` round the step that would catch one of these kinds of error."""
    for attempt in step.attempts:
        for error in errors:
            if error == ANY_ERROR and attempt.catches - _NEVER_FROM_DATA:
                return attempt
            if attempt.catches & (_BROAD | _CAUGHT_BY.get(error, set())):
                return attempt
    return None


def has_yield(scope: Scope, region: Region) -> bool:
    nodes = (node for step in scope.steps[region.start : region.end] for node in step.nodes)
    return any(isinstance(node, (ast.Yield, ast.YieldFrom)) for node in nodes)


def _widened(scope: Scope, start: int, end: int, arms: list[Step], origin: Step) -> Region:
    returns = raises = False
    for step in arms:
        # An error counts in the arms only. Past them, nearly any statement might raise one.
        if _raises(step) and (step is origin or not isinstance(step.node, ast.Assert)):
            attempt = catching(step, [ANY_ERROR])
            raises = raises or attempt is None
            end = max(end, attempt.end if attempt else len(scope.steps))
            start = min(start, _outermost(step, attempt.start if attempt else 0))
    pending = True
    while pending:
        before = start, end
        for step in scope.steps[start:end]:
            node, loop = step.node, step.loop
            if isinstance(node, ast.Return):
                start, end, returns = min(start, _outermost(step)), len(scope.steps), True
            elif isinstance(node, ast.Break) and loop is not None:
                start, end = min(start, loop.number), max(end, loop.end)
            elif isinstance(node, ast.Continue) and loop is not None:
                end = max(end, loop.body_end)
        pending = (start, end) != before
    return Region(start, end, returns, raises, has_yield(scope, Region(start, end)))


def _outermost(step: Step, not_before: int = 0) -> int:
    """Where the outermost loop round the step starts, or else the next step."""
    start, loop = step.number + 1, step.loop
    while loop is not None and loop.number >= not_before:
        start, loop = loop.number, loop.loop
    return start


def _raises(step: Step) -> bool:
    call = step.node.value if isinstance(step.node, ast.Expr) else None
    if isinstance(call, ast.Call):
        return getattr(call.func, "attr", getattr(call.func, "id", "")) in _EXITS
    return isinstance(step.node, (ast.Raise, ast.Assert))

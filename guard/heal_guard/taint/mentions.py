"""What the text of a step tells about when it can be left alone."""

from __future__ import annotations

import ast
import functools

from heal_guard.flow.outline import Step
from heal_guard.flow.regions import Region
from heal_guard.flow.writes import writes_of
from heal_guard.resolve import mangle
from heal_guard.taint.activation import Unit

ADDING = ("append", "add", "extend")
_CONSTANTS = ("Constant", "Num", "Str", "NameConstant", "Bytes")


@functools.lru_cache(maxsize=None)
def mentioned(step: Step) -> frozenset[str]:
    """The names whose heat makes the step matter."""
    nodes = step.nodes
    if step.kind in ("for", "item"):
        steps = step.scope.steps
        nodes = step.header.nodes + steps[step.header.number + 1].nodes
    names = [
        getattr(node, "id", None) or getattr(node, "attr", None)
        for node in nodes
        if node not in _only_added_to(step)
    ]
    names += [node.name for node in nodes if isinstance(node, ast.alias)]
    names += bound(step) if not isinstance(step.node, ast.AugAssign) else ()
    return frozenset(mangle(name, step.scope.class_name) for name in names if name)


def _only_added_to(step: Step) -> list[ast.AST]:
    """Adding something clean to a total or a list changes no taint, however hot that is."""
    node = step.node
    base: ast.expr | None = None
    if isinstance(node, ast.AugAssign) and isinstance(node.op, (ast.Add, ast.Sub, ast.Mult)):
        base = node.target
    elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        base = node.value.func if getattr(node.value.func, "attr", "") in ADDING else None
    while isinstance(base, (ast.Attribute, ast.Subscript)):
        base = base.value
    return [base] if isinstance(base, ast.Name) else []


@functools.lru_cache(maxsize=None)
def bound(step: Step) -> tuple[str, ...]:
    return tuple(mangle(name, step.scope.class_name) for name in writes_of([step]).names)


@functools.lru_cache(maxsize=None)
def bound_in(unit: Unit) -> frozenset[str]:
    return frozenset(name for scope in unit.scopes for step in scope.steps for name in bound(step))


@functools.lru_cache(maxsize=None)
def names_in(unit: Unit) -> frozenset[str]:
    steps = [step for scope in unit.scopes for step in scope.steps]
    return frozenset(name for step in steps for name in (*mentioned(step), *bound(step)))


@functools.lru_cache(maxsize=4096)
def rebound(step: Step) -> frozenset[str]:
    """The names that may stand for something else at the step's next turn. `*` is always one."""
    outermost = step
    while outermost.loop is not None:
        outermost = outermost.loop
    steps = step.scope.steps[outermost.number : outermost.end]
    return frozenset(["*", *(name for each in steps for name in bound(each))])


@functools.lru_cache(maxsize=None)
def on_line(unit: Unit, line: int) -> list[Step]:
    return [s for scope in unit.scopes for s in scope.steps if s.first_line <= line <= s.last_line]


def has_shared_default(unit: Unit) -> bool:
    arguments = [getattr(scope.node, "args", None) for scope in unit.scopes]
    defaults = [
        each for args in arguments if args for each in (*args.defaults, *args.kw_defaults) if each
    ]
    return any(type(each).__name__ not in _CONSTANTS for each in defaults)


@functools.lru_cache(maxsize=4096)
def steps_of(step: Step | None, region: Region) -> tuple[Step, ...]:
    """With the steps on either side, at which the region is seen to be left."""
    if step is None:
        return ()
    steps, loop = step.scope.steps[max(region.start - 1, 0) : region.end + 1], step.loop
    while loop is not None:
        steps, loop = [*steps, loop], loop.loop
    return tuple(steps)


@functools.lru_cache(maxsize=4096)
def handlers_of(step: Step) -> tuple[Step, ...]:
    return tuple(
        each
        for attempt in step.attempts
        for each in step.scope.steps[step.number : attempt.end]
        if each.handler
    )


@functools.lru_cache(maxsize=4096)
def followers(step: Step) -> tuple[Step, ...]:
    """The steps that may come next, and a few more."""
    steps, number = step.scope.steps, step.number
    places = {number + 1}
    for each in steps:
        if each.number <= number < each.end:
            places.update((each.body_end, each.end))
            places.update([each.loop.number] if each.loop else ())
        handler, cleaned = each.handler, each.cleans_up_from
        if handler is not None and handler.attempt.start <= number < handler.attempt.end:
            places.update((handler.start, handler.end, handler.attempt.end))
        if cleaned is not None and cleaned[0] <= number < cleaned[1]:
            places.add(cleaned[1])
    return tuple(steps[each] for each in places if each < len(steps))

"""Follow an error through `except` clauses and `finally` blocks, on paper.

Each step gives the error that goes on, or None if the program may stop it there. Doubt counts
as stopped: if the error does go on, the next statement in scope that it meets can still pause.
"""

from __future__ import annotations

import ast
import builtins
import dis
import sys
from functools import reduce
from types import CodeType, FunctionType, MethodType
from typing import Any

from heal_guard.resolve import UNKNOWN, class_attribute, is_a, qualified_name
from heal_runtime.instrument.sites import LOOPS, WITHS, call_of, own_nodes
from heal_runtime.predict import reads
from heal_runtime.predict.changes import is_harmless
from heal_runtime.predict.conditions import (
    DEEPEST_HELPER,
    Environment,
    Flight,
    enter_call_node,
    is_subclass,
)
from heal_runtime.predict.protocols import RESUMABLE
from heal_runtime.predict.regions import definition_of

GROUP = getattr(builtins, "BaseExceptionGroup", ())
# These raise the error that is being handled, by way of a module that they have yet to import.
_RERAISERS = ("jinja2.environment.Environment.handle_exception",)
_RAISE = dis.opmap["RAISE_VARARGS"]


class Reported(Exception):
    """The error has reached a clause that the user has declared a boundary."""


class Ways:
    """The ways in which a run of statements can end."""

    def __init__(self, falls: bool = False) -> None:
        self.falls = falls
        self.jumps: list[tuple[ast.expr | None, Environment]] = []  # return, break or continue
        self.raises: list[Flight] = []

    def add(self, other: Ways) -> None:
        self.jumps += other.jumps
        self.raises += other.raises

    def raised(self) -> Flight | None:
        """The error that comes out, if one surely does."""
        if self.falls or self.jumps or not self.raises:
            return None
        first = self.raises[0]
        first = first if all(each.kind is first.kind for each in self.raises) else Flight(UNKNOWN)
        return reduce(Flight.after, (each.changes for each in self.raises), first)


def through_try(
    node: Any, catches: bool, flight: Flight, environment: Environment
) -> Flight | None:
    going: Flight | None = flight
    for clause in node.handlers if catches else ():
        matches = _matches(flight, clause, environment, type(node).__name__ == "TryStar")
        if matches is False:
            continue
        if matches is True and clause in environment.reporting:
            raise Reported
        inside = environment.fork()
        inside.handling, inside.changes = flight, inside.changes.joined(flight.changes)
        if clause.name:
            inside.assigned[clause.name] = flight.error
        ways = run(clause.body, inside)
        going = ways.raised()
        if going is None or any(each.kind is SystemExit for each in ways.raises):
            return None
        environment.forget_variables(clause)
        if matches is True:
            break
        going = flight = flight.after(going.changes)
    if going is None or not node.finalbody:
        return going
    inside = environment.fork()
    inside.changes = inside.changes.joined(going.changes)
    inside.handling = going
    ways = run(node.finalbody, inside)
    if ways.jumps:
        return None
    environment.assigned.update(inside.assigned)
    instead = ways.raised()
    # An exit would only hide the crash. Otherwise either error may be the one that is expected.
    if instead is not None and is_subclass(instead.kind, Exception) is True:
        going = going if instead.kind is going.kind else Flight(UNKNOWN, changes=going.changes)
    return going.after(inside.changes)


def _matches(
    flight: Flight, clause: ast.ExceptHandler, environment: Environment, star: bool
) -> Any:
    if clause.type is None:
        return True
    kinds = environment.value(clause.type)
    if flight.kind is UNKNOWN and (kinds is Exception or kinds is BaseException):
        return True
    if star and flight.member is not None:
        return _matches(flight.member, clause, environment, True)
    if star and is_a(flight.error, GROUP):
        reads.lose_track()
        return is_subclass(flight.kind, kinds) or all(
            _matches(Flight(type(each), each), clause, environment, True)
            for each in flight.error.exceptions
        )
    return is_subclass(flight.kind, kinds)


def run(statements: list[ast.stmt], environment: Environment) -> Ways:
    ways = Ways(falls=True)
    for node in statements:
        step = _step(node, environment)
        ways.add(step)
        if not step.falls:
            ways.falls = False
            break
    return ways


def _step(node: Any, environment: Environment) -> Ways:
    ways = Ways()
    if isinstance(node, ast.Raise):
        ways.raises.append(_raised(node.exc, environment).after(environment.changes))
    elif isinstance(node, (ast.Return, ast.Break, ast.Continue)):
        value = getattr(node, "value", None)
        ways = _call(node, environment)
        if ways.falls:
            ways = Ways()
            ways.jumps.append((value, environment.fork()))
    elif isinstance(node, ast.If):
        truth = environment.truth(node.test)
        if truth is not None:
            return run(node.body if truth else node.orelse, environment)
        environment.pass_over(node.test)
        for arm in (node.body, node.orelse):
            taken = run(arm, environment.fork())
            ways.add(taken)
            ways.falls |= taken.falls
        environment.pass_over(node)
    elif isinstance(node, WITHS):
        for item in node.items:
            environment.forget_variables(item)
        return run(node.body, environment)
    elif hasattr(node, "handlers"):
        body = run(node.body + node.orelse, environment)
        ways.falls, ways.jumps = body.falls, body.jumps
        for flight in body.raises:
            going = through_try(node, True, flight, environment)
            ways.falls |= going is None
            ways.raises += [going] if going else []
    elif isinstance(node, ast.ImportFrom):
        ways.falls = True
        environment.note_import(node)
    else:
        ways = _call(node, environment)
        assigned = _assignments(node, environment)
        environment.pass_over(node)
        environment.assigned.update(assigned)
        if isinstance(node, LOOPS) or hasattr(node, "cases"):
            returns = [part for part in own_nodes(node) if isinstance(part, ast.Return)]
            ways.jumps += [(part.value, environment.fork()) for part in returns]
    return ways


def _assignments(node: ast.stmt, environment: Environment) -> dict[str, Any]:
    if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
        return {node.target.id: environment.value(ast.BinOp(node.target, node.op, node.value))}
    if not isinstance(node, ast.Assign):
        return {}
    targets, values = [node.targets[0]], (environment.value(node.value),)
    if isinstance(targets[0], ast.Tuple) and type(values[0]) is tuple:
        targets, values = targets[0].elts, values[0]
    if len(targets) != len(values) or any(isinstance(each, ast.Starred) for each in targets):
        return {}
    return {at.id: value for at, value in zip(targets, values) if isinstance(at, ast.Name)}


def _raised(raised: ast.expr | None, environment: Environment) -> Flight:
    """What `raise` makes of this expression."""
    if raised is None:
        return environment.handling or Flight(UNKNOWN)
    if not isinstance(raised, ast.Call):
        value = environment.value(raised)
        if is_a(value, BaseException):
            return Flight(type(value), value)
        return Flight(value if is_subclass(value, BaseException) is True else UNKNOWN)
    if isinstance(raised.func, ast.Attribute) and raised.func.attr == "with_traceback":
        return _raised(raised.func.value, environment)
    function = environment.value(raised.func)
    if is_subclass(function, BaseException) is True:
        return Flight(function)
    made = _run_helper(function, raised, environment)  # as in `raise explained(error)`
    if made is None or made.falls:
        return Flight(UNKNOWN)
    ways = Ways()
    ways.raises = [_raised(value, at) if value else Flight(UNKNOWN) for value, at in made.jumps]
    return ways.raised() or Flight(UNKNOWN)


def _call(statement: ast.stmt, environment: Environment) -> Ways:
    """A statement's call falls through, unless it is to a helper that raises."""
    node = call_of(statement)
    function = environment.value(node.func) if node else UNKNOWN
    if node is None or not may_raise(function):
        return Ways(falls=True)
    if function is sys.exit:
        return _raising(Flight(SystemExit))
    if qualified_name(function) in _RERAISERS:
        return _raising(_raised(None, environment).after(environment.changes))
    is_awaited = isinstance(getattr(statement, "value"), ast.Await)
    ways = _run_helper(function, node, environment, is_awaited)
    if ways is None:
        is_raiser = _never_returns(_plain(function).__code__) and not definition_of(
            _plain(function)
        )
        ways = _raising(Flight(UNKNOWN)) if is_raiser else Ways(falls=True)
    raised = ways.raised()
    if raised is not None and all(each.kind is UNKNOWN for each in ways.raises):
        # An error that is made for the call has no value yet, as in `reraise(Other(text))`.
        made = [_raised(each, environment) for each in node.args if isinstance(each, ast.Call)]
        return _raising(made[0].after(raised.changes)) if len(made) == 1 else ways
    if raised is not None:
        return ways
    # One that is given the error may translate it. Others only have checks of their own.
    perhaps = Ways(falls=True)
    is_given_it = any(is_a(environment.value(each), BaseException) for each in node.args)
    perhaps.raises = [each for each in ways.raises if is_given_it or each.kind is SystemExit]
    return perhaps


def _raising(flight: Flight) -> Ways:
    ways = Ways()
    ways.raises.append(flight)
    return ways


def _run_helper(
    function: Any, call: ast.Call, environment: Environment, is_awaited: bool = False
) -> Ways | None:
    """None if its source cannot be had, or this call would not run it."""
    is_short_of_stack = environment.handling and environment.handling.kind is RecursionError
    is_too_deep = environment.depth >= (1 if is_short_of_stack else DEEPEST_HELPER)
    entered = None if is_too_deep else enter_call_node(function, call, environment)
    if entered is None:
        return None
    definition, inside = entered
    is_generator = any(
        isinstance(n, (ast.Yield, ast.YieldFrom)) for n in own_nodes(definition.node)
    )
    if is_generator or isinstance(definition.node, ast.AsyncFunctionDef) != is_awaited:
        return None
    inside.handling, inside.changes = environment.handling, environment.changes
    inside.depth = environment.depth + 1
    return run(definition.node.body, inside)


def may_raise(function: Any, depth: int = 0) -> bool:
    """Parsing every library that a handler calls would be slow, so go by the bytecode first."""
    plain = _plain(function)
    if not is_a(plain, FunctionType):
        return function is sys.exit
    code = plain.__code__
    if _RAISE in code.co_code[::2]:
        return True
    if depth or is_harmless(function):
        return False
    # It may leave the raising to a function beside it.
    owner = function.__self__ if is_a(function, MethodType) else None
    named = (
        plain.__globals__.get(name, class_attribute(type(owner), name)) for name in code.co_names
    )
    return any(may_raise(each, depth + 1) for each in named)


def _plain(function: Any) -> Any:
    return function.__func__ if is_a(function, MethodType) else function


def _never_returns(code: CodeType) -> bool:
    """Of a helper with no source, like `six.raise_from`: no branch comes before its `raise`."""
    names = [each.opname for each in dis.get_instructions(code)]
    before = names[: names.index("RAISE_VARARGS")] if "RAISE_VARARGS" in names else None
    if before is None or code.co_flags & RESUMABLE:
        return False
    return not any("JUMP" in name or "RETURN" in name for name in before)

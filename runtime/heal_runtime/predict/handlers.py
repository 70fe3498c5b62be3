"""Follow an error through `except` clauses and `finally` blocks, on paper.

Each step gives the error that goes on, or None if the program may stop it there. Doubt counts
as stopped: if the error does go on, the next statement in scope that it meets can still pause.
"""

from __future__ import annotations

import ast
import builtins
import dis
from functools import reduce
from types import FunctionType, MethodType
from typing import Any

from heal_guard.resolve import UNKNOWN, is_a
from heal_runtime.instrument.sites import LOOPS, WITHS, own_nodes
from heal_runtime.predict import reads
from heal_runtime.predict.conditions import (
    Environment,
    Flight,
    enter_call_node,
    is_subclass,
)

GROUP = getattr(builtins, "BaseExceptionGroup", ())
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
        going = run(clause.body, inside).raised()
        if going is None:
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
        ways.raises.append(_raised(node, environment).after(environment.changes))
    elif isinstance(node, (ast.Return, ast.Break, ast.Continue)):
        value = getattr(node, "value", None)
        ways = _call(value, environment)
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
    elif isinstance(node, ast.Expr):
        ways = _call(node.value, environment)
        environment.pass_over(node)
    else:
        ways.falls = True
        name, value = _assignment(node, environment)
        environment.pass_over(node)
        if name is not None:
            environment.assigned[name] = value
        elif isinstance(node, LOOPS) or hasattr(node, "cases"):
            returns = [part for part in own_nodes(node) if isinstance(part, ast.Return)]
            ways.jumps += [(part.value, environment.fork()) for part in returns]
    return ways


def _assignment(node: ast.stmt, environment: Environment) -> tuple[str | None, Any]:
    if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
        return node.targets[0].id, environment.value(node.value)
    if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
        return node.target.id, environment.value(ast.BinOp(node.target, node.op, node.value))
    return None, UNKNOWN


def _raised(node: ast.Raise, environment: Environment) -> Flight:
    raised = node.exc
    if raised is None:
        return environment.handling or Flight(UNKNOWN)
    if isinstance(raised, ast.Call):
        is_same = isinstance(raised.func, ast.Attribute) and raised.func.attr == "with_traceback"
        raised = getattr(raised.func, "value") if is_same else raised
    value = environment.value(raised.func if isinstance(raised, ast.Call) else raised)
    if is_a(value, BaseException):
        return Flight(type(value), value)
    return Flight(value if is_subclass(value, BaseException) is True else UNKNOWN)


def _call(node: ast.expr | None, environment: Environment) -> Ways:
    """A call falls through, unless it is to a helper that raises, like `six.reraise`."""
    if not isinstance(node, ast.Call) or environment.is_helper:
        return Ways(falls=True)
    function = environment.value(node.func)
    entered = enter_call_node(function, node, environment) if may_raise(function) else None
    if entered is None or any(isinstance(n, ast.Yield) for n in own_nodes(entered[0].node)):
        return Ways(falls=True)
    definition, inside = entered
    inside.handling, inside.changes = environment.handling, environment.changes
    inside.is_helper = True
    ways = run(definition.node.body, inside)
    if ways.raised():
        return ways
    # One that is given the error may translate it. Others only have checks of their own.
    perhaps = Ways(falls=True)
    if any(is_a(environment.value(each), BaseException) for each in node.args):
        perhaps.raises = ways.raises
    return perhaps


def may_raise(function: Any) -> bool:
    """Parsing every library that a handler calls would be slow, so go by the bytecode first."""
    plain = function.__func__ if is_a(function, MethodType) else function
    return is_a(plain, FunctionType) and _RAISE in plain.__code__.co_code[::2]

"""Tell whether a frame does the same with every error of one class, whatever its variables hold."""

from __future__ import annotations

import ast
import contextlib
from types import FrameType
from typing import Any, Iterable

from heal_guard.resolve import UNKNOWN, class_attribute
from heal_runtime.instrument.sites import call_of, own_nodes
from heal_runtime.predict.conditions import Environment, Flight, is_subclass
from heal_runtime.predict.handlers import may_raise
from heal_runtime.predict.managers import through_regions
from heal_runtime.predict.reads import is_fixed
from heal_runtime.predict.regions import Region

_JUMPS = (ast.Return, ast.Break, ast.Continue)
_OPEN, _SUPPRESS = open, contextlib.suppress
_NATIVE = type(list.append)
_MOST_PLACES = 20_000

# An id that is used again can only keep a path from being remembered.
_unsettled: set[tuple[int, int, int]] = set()


def holds_at(
    frame: FrameType, regions: Iterable[Region], flight: Flight, environment: Environment
) -> bool:
    key = id(frame.f_code), frame.f_lasti, id(flight.kind)
    if key in _unsettled or not _is_settled(regions, flight, environment):
        if len(_unsettled) > _MOST_PLACES:
            _unsettled.clear()
        _unsettled.add(key)
        return False
    return True


def _is_settled(regions: Iterable[Region], flight: Flight, environment: Environment) -> bool:
    for region in regions:
        if isinstance(region.node, ast.withitem):
            if not _is_settled_manager(region.node.context_expr, environment):
                return False
        elif not _is_settled_try(region, flight, environment):
            return False
        going = through_regions([region], flight, environment)
        if going is None or going.kind is UNKNOWN:
            return going is None
        flight = going
    return True


def _is_settled_manager(node: ast.expr, environment: Environment) -> bool:
    if not isinstance(node, ast.Call):
        # A lock or a file. Should another manager come to change the error, the `with` pauses.
        return type(class_attribute(type(environment.value(node)), "__exit__")) is _NATIVE
    function = environment.value(node.func)
    return function is _OPEN or (
        function is _SUPPRESS and all(_is_fixed(each, environment) for each in node.args)
    )


def _is_settled_try(region: Region, flight: Flight, environment: Environment) -> bool:
    node = region.node
    inside = [part for each in node.finalbody for part in (each, *own_nodes(each))]
    if type(node) is not ast.Try or any(isinstance(part, (*_JUMPS, ast.Raise)) for part in inside):
        return False
    if _calls_a_raiser(inside, environment):
        return False
    for clause in node.handlers if region.catches else ():
        if clause.type is not None and not _is_fixed(clause.type, environment):
            return False
        if clause.type is None or is_subclass(flight.kind, environment.value(clause.type)) is True:
            return _ends_one_way(clause, environment)
    return True


def _ends_one_way(clause: ast.ExceptHandler, environment: Environment) -> bool:
    """Whether the handler never raises, or always raises the same class."""
    inside: list[Any] = list(own_nodes(clause))
    if _calls_a_raiser(inside, environment):
        return False
    raises = [part for part in inside if isinstance(part, ast.Raise)]
    if not raises:
        return True
    if raises != clause.body[-1:] or any(isinstance(part, _JUMPS) for part in inside):
        return False
    raised = raises[0].exc
    raised = raised.func if isinstance(raised, ast.Call) else raised
    return raised is None or _is_fixed(raised, environment)


def _calls_a_raiser(nodes: list[Any], environment: Environment) -> bool:
    if any(isinstance(part, ast.ImportFrom) for part in nodes):
        return True  # which may bring one
    return any(
        may_raise(environment.value(call.func)) for call in filter(None, map(call_of, nodes))
    )


def _is_fixed(node: ast.expr, environment: Environment) -> bool:
    if isinstance(node, ast.Tuple):
        return all(_is_fixed(each, environment) for each in node.elts)
    if isinstance(node, ast.Attribute) and _is_fixed(node.value, environment):
        name = node.attr
    elif isinstance(node, ast.Name):
        name = node.id
    else:
        return False
    return is_fixed(name, environment.value(node))

"""Follow an error through `except` clauses, `finally` blocks and context managers, on paper.

Each step gives the error that goes on, or None if the program may stop it there. Doubt counts
as stopped: if the error does go on, the next statement in scope that it meets can still pause.
"""

from __future__ import annotations

import ast
import builtins
import dis
from types import FunctionType, MethodType
from typing import Any, Iterable, Iterator

from heal_guard.resolve import UNKNOWN, bases, class_attribute, is_a, is_known, qualified_name
from heal_runtime.instrument.sites import LOOPS, WITHS, own_nodes
from heal_runtime.predict import boundaries, reads
from heal_runtime.predict.conditions import (
    Environment,
    Flight,
    enter_call,
    enter_call_node,
    is_subclass,
)
from heal_runtime.predict.reads import Likeness, peek
from heal_runtime.predict.regions import Definition, Region, position_in, position_of
from heal_runtime.state.frames import FrameNames

_DEEPEST_CALL = 6
_GROUP = getattr(builtins, "BaseExceptionGroup", ())
_GENERATOR_MANAGERS = (
    "contextlib._GeneratorContextManager",
    "contextlib._AsyncGeneratorContextManager",
)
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
        return first if all(each.kind is first.kind for each in self.raises) else Flight(UNKNOWN)


def through_regions(
    regions: Iterable[Region], flight: Flight, environment: Environment, depth: int = 0
) -> Flight | None:
    going: Flight | None = flight
    for region in regions:
        if going is None:
            break
        if isinstance(region.node, ast.withitem):
            going = _through_item(region.node, going, environment, depth)
        else:
            going = _through_try(region.node, region.catches, going, environment, depth)
    return going


def _through_try(
    node: Any, catches: bool, flight: Flight, environment: Environment, depth: int
) -> Flight | None:
    going: Flight | None = flight
    for clause in node.handlers if catches else ():
        matches = _matches(flight, clause, environment, type(node).__name__ == "TryStar")
        if matches is False:
            continue
        if matches is True and clause in environment.reporting:
            raise Reported
        inside = environment.fork()
        inside.handling = flight
        if clause.name:
            inside.assigned[clause.name] = flight.error
        going = _run(clause.body, inside, depth).raised()
        if going is None:
            return None
        if matches is True:
            break
        going = flight
    if node.finalbody and _run(node.finalbody, environment.fork(), depth).jumps:
        return None
    return going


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
    if star and is_a(flight.error, _GROUP):
        reads.lose_track()
        return is_subclass(flight.kind, kinds) or all(
            _matches(Flight(type(each), each), clause, environment, True)
            for each in flight.error.exceptions
        )
    return is_subclass(flight.kind, kinds)


def _run(statements: list[ast.stmt], environment: Environment, depth: int) -> Ways:
    ways = Ways(falls=True)
    for node in statements:
        step = _step(node, environment, depth)
        ways.add(step)
        if not step.falls:
            ways.falls = False
            break
    return ways


def _step(node: Any, environment: Environment, depth: int) -> Ways:
    ways = Ways()
    if isinstance(node, ast.Raise):
        ways.raises.append(_raised(node, environment))
    elif isinstance(node, (ast.Return, ast.Break, ast.Continue)):
        value = getattr(node, "value", None)
        ways = _call(value, environment, depth)
        if ways.falls:
            ways = Ways()
            ways.jumps.append((value, environment.fork()))
    elif isinstance(node, ast.If):
        truth = environment.truth(node.test)
        if truth is not None:
            return _run(node.body if truth else node.orelse, environment, depth)
        for arm in (node.body, node.orelse):
            taken = _run(arm, environment.fork(), depth)
            ways.add(taken)
            ways.falls |= taken.falls
        environment.forget_stores(node)
    elif isinstance(node, WITHS):
        return _run(node.body, environment, depth)
    elif hasattr(node, "handlers"):
        body = _run(node.body + node.orelse, environment, depth)
        ways.falls, ways.jumps = body.falls, body.jumps
        for flight in body.raises:
            going = _through_try(node, True, flight, environment, depth)
            ways.falls |= going is None
            ways.raises += [going] if going else []
    elif isinstance(node, ast.Expr):
        return _call(node.value, environment, depth)
    else:
        ways.falls = True
        value = environment.value(node.value) if isinstance(node, ast.Assign) else UNKNOWN
        environment.forget_stores(node)
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
            environment.assigned[node.targets[0].id] = value
        elif isinstance(node, LOOPS) or hasattr(node, "cases"):
            returns = [part for part in own_nodes(node) if isinstance(part, ast.Return)]
            ways.jumps += [(part.value, environment.fork()) for part in returns]
    return ways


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


def _call(node: ast.expr | None, environment: Environment, depth: int) -> Ways:
    """A call falls through, unless it is to a helper that always raises, like `six.reraise`."""
    if isinstance(node, ast.Call) and depth < 1:
        function = environment.value(node.func)
        if may_raise(function):
            entered = enter_call_node(function, node, environment)
            if entered and not any(isinstance(n, ast.Yield) for n in own_nodes(entered[0].node)):
                entered[1].handling = environment.handling
                ways = _run(entered[0].node.body, entered[1], depth + 1)
                if ways.raised():
                    return ways
    return Ways(falls=True)


def may_raise(function: Any) -> bool:
    """Parsing every library that a handler calls would be slow, so go by the bytecode first."""
    plain = function.__func__ if is_a(function, MethodType) else function
    return is_a(plain, FunctionType) and _RAISE in plain.__code__.co_code[::2]


def _through_item(
    item: ast.withitem, flight: Flight, environment: Environment, depth: int
) -> Flight | None:
    bound = environment.value(item.optional_vars) if item.optional_vars else UNKNOWN
    return _through_expression(item.context_expr, bound, flight, environment, depth)


def _through_expression(
    node: ast.expr, bound: Any, flight: Flight, environment: Environment, depth: int
) -> Flight | None:
    """Through the context manager that `node` gave, which `as` may have left in `bound`."""
    if depth > _DEEPEST_CALL:
        return flight
    if isinstance(node, ast.IfExp):
        truth = environment.truth(node.test)
        arms = [node.body, node.orelse] if truth is None else [node.body if truth else node.orelse]
        results = [_through_expression(arm, bound, flight, environment, depth) for arm in arms]
        return None if None in results else results[0]
    if not isinstance(node, ast.Call):
        return _through_manager(environment.value(node), flight, depth)
    function = environment.value(node.func)
    if boundaries.expects_errors(node.func):
        expected = environment.value(node.args[0]) if node.args else UNKNOWN
        is_other = is_subclass(flight.kind, expected) is False
        return flight if is_other and is_subclass(flight.kind, _GROUP) is False else None
    if getattr(node.func, "attr", "") == "_recreate_cm":  # a manager used as a decorator
        return _through_decorator(environment.value(getattr(node.func, "value")), flight, depth)
    if qualified_name(type(bound)) in boundaries.GROUPING_MANAGERS:
        return flight.grouped()
    if is_a(function, type):
        if is_known(bound) and type(bound) is function:
            return _through_manager(bound, flight, depth)
        return _through_exit(function, _instance(function, node, environment), flight, depth)
    generator = _generator_function(function)
    if generator is not None:
        return _through_generator_call(generator, node, flight, environment, depth)
    entered = enter_call_node(function, node, environment)
    if entered is None:
        return _through_manager(bound, flight, depth) if not is_known(function) else flight
    for value, inside in _run(entered[0].node.body, entered[1], depth + 1).jumps:
        if value is not None and not _through_expression(value, bound, flight, inside, depth + 1):
            return None
    return flight


def _instance(kind: type, call: ast.Call, environment: Environment) -> Likeness:
    """A likeness of the instance that `call` made, with what `__init__` plainly stores."""
    likeness = Likeness()
    for base in reversed(bases(kind)):
        vars(likeness).update(
            (name, value)
            for name, value in vars(base).items()
            if not name.startswith("__") and not is_known(class_attribute(type(value), "__get__"))
        )
    entered = enter_call_node(class_attribute(kind, "__init__"), call, environment, [UNKNOWN])
    for node in entered[0].node.body if entered else ():
        target = node.targets[0] if isinstance(node, ast.Assign) else None
        if entered and isinstance(target, ast.Attribute) and isinstance(target.value, ast.Name):
            setattr(likeness, target.attr, entered[1].value(getattr(node, "value")))
    return likeness


def _generator_function(function: Any) -> Any:
    """The generator function under a `@contextmanager`, bound as `function` is."""
    plain = function.__func__ if is_a(function, MethodType) else function
    if not is_a(plain, FunctionType) or plain.__globals__.get("__name__") != "contextlib":
        return None
    wrapped = peek(plain, "__wrapped__")
    if not is_a(wrapped, FunctionType):
        return None
    return wrapped if plain is function else MethodType(wrapped, function.__self__)


def _through_generator_call(
    function: Any, call: ast.Call, flight: Flight, environment: Environment, depth: int
) -> Flight | None:
    if boundaries.is_reporting_manager(qualified_name(function)):
        return flight
    return _through_yields(enter_call_node(function, call, environment), flight, depth)


def _through_decorator(manager: Any, flight: Flight, depth: int) -> Flight | None:
    """A `@contextmanager` that decorates a function starts its generator anew for each call."""
    call = [peek(manager, name) for name in ("func", "args", "kwds")]
    if qualified_name(type(manager)) not in _GENERATOR_MANAGERS or not all(map(is_known, call)):
        return _through_manager(manager, flight, depth)
    if reads.measured(bool, call[2]):
        reads.lose_track()
    return _through_yields(enter_call(call[0], list(call[1]), call[2]), flight, depth)


def _through_yields(
    entered: tuple[Definition, Environment] | None, flight: Flight, depth: int
) -> Flight | None:
    if entered is None:
        return flight
    definition, inside = entered
    going: Flight | None = flight
    inside.forget_stores(definition.node)
    for node in own_nodes(definition.node):
        if isinstance(node, ast.Yield) and going is not None:
            regions = position_in(definition, node.lineno).regions
            going = through_regions(regions, flight, inside, depth + 1)
    return going


def _through_manager(manager: Any, flight: Flight, depth: int) -> Flight | None:
    if not is_known(manager) or depth > _DEEPEST_CALL:
        return flight
    if qualified_name(type(manager)) in _GENERATOR_MANAGERS:
        reads.lose_track()
        generator = peek(manager, "gen")
        frame = next(filter(is_known, (peek(generator, n) for n in ("gi_frame", "ag_frame"))), None)
        if frame is None or boundaries.is_reporting_manager(boundaries.frame_name(frame)):
            return flight
        position = position_of(frame)
        inside = Environment(FrameNames(frame), position.class_name)
        return through_regions(position.regions, flight, inside, depth + 1)
    callbacks = peek(manager, "_exit_callbacks")
    if is_known(callbacks):  # an ExitStack
        reads.lose_track()
        going: Flight | None = flight
        for _, callback in reversed(list(callbacks)):
            going = going and _through_manager(peek(callback, "__self__"), going, depth + 1)
        return going
    return _through_exit(type(manager), manager, flight, depth)


def _through_exit(kind: type, instance: Any, flight: Flight, depth: int) -> Flight | None:
    method = class_attribute(kind, "__exit__")
    method = method if is_known(method) else class_attribute(kind, "__aexit__")
    if qualified_name(kind) in boundaries.GROUPING_MANAGERS:
        return flight.grouped()
    entered = enter_call(method, [instance, flight.kind, flight.error, UNKNOWN], {})
    if entered is None:
        return flight
    is_stopped, raised = _answers(entered, flight, depth)
    return None if is_stopped else raised or flight


def _answers(
    entered: tuple[Definition, Environment], flight: Flight, depth: int
) -> tuple[bool, Flight | None]:
    """Of `__exit__`, or a helper of it: whether it may return something true; what it raises."""
    (function, _), inside = entered
    inside.handling = flight
    on_entry = inside.fork()
    ways = _run(function.body, inside, depth + 1)
    for value, at in ways.jumps:
        results = [(value, at)]
        if isinstance(value, ast.Name) and at.truth(value) is None:
            results += [(each, on_entry) for each in _assigned_to(value.id, function)]
        if any(_suppresses(each, where, function, flight, depth) for each, where in results):
            return True, None
    return False, ways.raised()


def _assigned_to(name: str, function: ast.AST) -> Iterator[ast.expr]:
    for node in own_nodes(function):
        if isinstance(node, ast.Assign) and getattr(node.targets[0], "id", "") == name:
            yield node.value


def _suppresses(
    value: ast.expr | None, environment: Environment, function: Any, flight: Flight, depth: int
) -> bool:
    if isinstance(value, ast.Await):
        value = value.value
    if value is None:
        return False
    if isinstance(value, ast.Call) and getattr(value.func, "attr", "") in ("__exit__", "__aexit__"):
        inner = environment.value(getattr(value.func, "value"))
        return _through_manager(inner, flight, depth + 1) is None
    truth = environment.truth(value)
    if truth is not None:
        return truth
    # A result that does not look at the error, like `return self.close()`, is not meant to stop it.
    parameters = {part.arg for part in ast.walk(function.args) if isinstance(part, ast.arg)}
    parameters -= {part.arg for part in function.args.args[:1]}
    if not any(isinstance(part, ast.Name) and part.id in parameters for part in ast.walk(value)):
        return False
    if isinstance(value, ast.Call) and depth < _DEEPEST_CALL:
        entered = enter_call_node(environment.value(value.func), value, environment)
        return entered is None or _answers(entered, flight, depth + 1)[0]
    return True

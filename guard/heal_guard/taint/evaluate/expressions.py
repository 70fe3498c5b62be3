"""The taint of an expression, other than a call or a comprehension."""

from __future__ import annotations

import ast
import operator
from typing import Any

from heal_guard.resolve import UNKNOWN, literal, subscript_key
from heal_guard.taint.models import reading, storing, untaken
from heal_guard.taint.models.evaluation import Evaluation, rule
from heal_guard.taint.models.operators import (
    Mapping,
    as_text,
    ends_known,
    operate,
    truth,
    worked_out,
)
from heal_guard.taint.models.program_calls import invoke, special
from heal_guard.taint.values import (
    ATOMS,
    CLEAN,
    Draft,
    Taint,
    Value,
    bag,
    one_of,
    sequence,
)

_SPECIAL_NAMES = """Add:add Sub:sub Mult:mul Div:truediv Mod:mod FloorDiv:floordiv Pow:pow
    MatMult:matmul BitAnd:and BitOr:or BitXor:xor LShift:lshift RShift:rshift Eq:eq NotEq:ne Lt:lt
    LtE:le Gt:gt GtE:ge USub:neg UAdd:pos Invert:invert"""
OPERATORS = {
    getattr(ast, each.split(":")[0]): each.split(":")[1] for each in _SPECIAL_NAMES.split()
}


@rule("Constant", "Num", "Str", "Bytes", "NameConstant")
def _literal(ev: Evaluation, node: Any) -> Value:
    value: Value | None = node.__dict__.get("_value")
    if value is None:
        value = node._value = Value(literal(node))
    return value


@rule("Name")
def _name(ev: Evaluation, node: ast.Name) -> Value:
    name = ev.mangled(node.id)
    value = ev.names[name] if ev.names and name in ev.names else ev.state.read(name)
    return ev.noted(value) if value.taint else value


@rule("NamedExpr")
def _named(ev: Evaluation, node: Any) -> Value:
    value, name = ev.value(node.value).under(ev.control), ev.mangled(node.target.id)
    storing.name(ev, name, value)
    ev.names = {} if ev.names is None else ev.names
    ev.names[name] = value
    return value


@rule("Attribute")
def _attribute(ev: Evaluation, node: ast.Attribute) -> Value:
    return reading.attribute(ev, node, ev.value(node.value), ev.mangled(node.attr))


@rule("Subscript")
def _subscript(ev: Evaluation, node: ast.Subscript) -> Value:
    return reading.item(ev, node, ev.value(node.value), ev.value(subscript_key(node)))


@rule("Slice")
def _slice(ev: Evaluation, node: ast.Slice) -> Value:
    bounds = [
        ev.value(each) if each else Value(None) for each in (node.lower, node.upper, node.step)
    ]
    taint = ev.members.any_deep(bounds)
    if all(each.obj is None or type(each.obj) is int for each in bounds) and bounds[2].obj != 0:
        return Value(slice(*(each.obj for each in bounds)), taint)
    return Value(taint=taint, draft=Draft(slice))


@rule("List", "Tuple", "Set")
def _display(ev: Evaluation, node: Any) -> Value:
    members, others, shape = spread_out(ev, node.elts)
    if isinstance(node, ast.Set):
        return bag(set, members + others, shape or ev.members.any_deep(members + others))
    kind = list if isinstance(node, ast.List) else tuple
    if others:
        stars = [n for n, each in enumerate(node.elts) if type(each) is ast.Starred]
        cut = len(others) - (len(node.elts) - 1 - stars[-1])
        return ends_known(kind, members, others[:cut], others[cut:], shape)
    if kind is tuple and all(type(each.obj) in ATOMS and not each.taint for each in members):
        return Value(tuple(each.obj for each in members))  # it may be a key
    return sequence(kind, members, shape)


def spread_out(ev: Evaluation, nodes: list[Any]) -> tuple[list[Value], list[Value], Taint | None]:
    """The members whose places are known, the others, and the taint of how many there are."""
    placed: list[Value] = []
    others: list[Value] = []
    shape = None
    for node in nodes:
        if type(node) is not ast.Starred:
            (others or placed).append(ev.value(node))
            continue
        source = storing.iterated(ev, ev.value(node.value))
        members, own_shape = ev.members.apart(source), ev.members.shape(source)
        shape = shape or own_shape
        if members is None or others or own_shape:
            others += [ev.members.element(source)] if members is None else members or [CLEAN]
        else:
            placed += members
    return placed, others, shape


@rule("Dict")
def _dict(ev: Evaluation, node: ast.Dict) -> Value:
    made = Mapping(ev)
    for key, value in zip(node.keys, node.values):
        if key is None:
            made.merge(ev.value(value))
        else:
            made.add(ev.value(key), ev.value(value))
    return made.value()


@rule("BinOp")
def _binary(ev: Evaluation, node: ast.BinOp) -> Value:
    return operate(ev, node, OPERATORS[type(node.op)], ev.value(node.left), ev.value(node.right))


@rule("UnaryOp")
def _unary(ev: Evaluation, node: ast.UnaryOp) -> Value:
    operand = ev.value(node.operand)
    if isinstance(node.op, ast.Not):
        is_true, taint = truth(ev, node, operand)
        return Value(UNKNOWN if is_true is None else not is_true, taint)
    function = getattr(operator, OPERATORS[type(node.op)])
    return Value(worked_out(function, operand.obj), ev.members.deep(operand))


@rule("Compare")
def _compare(ev: Evaluation, node: ast.Compare) -> Value:
    left, result = ev.value(node.left), Value(True)
    for relation, operand in zip(node.ops, node.comparators):
        right = ev.perhaps(operand, result.taint, result.obj is True)
        step = _relate(ev, node, relation, left, right)
        holds = step.obj if result.obj is True else False if step.obj is False else UNKNOWN
        left, result = right, Value(holds, result.taint or ev.members.deep(step))
        if holds is False:
            break
    return result


def _relate(ev: Evaluation, node: ast.AST, relation: ast.AST, left: Value, right: Value) -> Value:
    if isinstance(relation, (ast.Is, ast.IsNot)):
        is_known = left.obj is not UNKNOWN and right.obj is not UNKNOWN
        is_known = is_known and (right.obj is None or type(left.obj) not in ATOMS)
        holds = (left.obj is right.obj) == isinstance(relation, ast.Is) if is_known else UNKNOWN
        return Value(holds, ev.members.own(left) or ev.members.own(right))
    if isinstance(relation, (ast.In, ast.NotIn)):
        method = special(ev, right.obj, "__contains__")
        if method is not None:
            return Value(taint=invoke(ev, node, method, right, left).taint)
        found = reading.presence(
            ev, storing.iterated(ev, right) if _is_lazy(right) else right, left
        )
        is_known = type(found.obj) is bool
        return Value(
            found.obj == isinstance(relation, ast.In) if is_known else UNKNOWN, found.taint
        )
    return operate(ev, node, OPERATORS[type(relation)], left, right)


def _is_lazy(value: Value) -> bool:
    return hasattr(type(value.obj), "__next__")


@rule("BoolOp")
def _either(ev: Evaluation, node: ast.BoolOp) -> Value:
    stops_at, possible, choice = isinstance(node.op, ast.Or), [], None
    is_certain = True
    for position, operand in enumerate(node.values):
        value = ev.perhaps(operand, choice, is_certain)
        rest = node.values[position + 1 :]
        is_true, taint = truth(ev, operand, value) if rest else (stops_at, None)
        if taint is not None and choice is None:
            choice = taint
            untaken.mark_expressions(ev, rest, taint)
        if is_true is None or is_true == stops_at:
            possible.append(value)
        if is_true == stops_at:
            break
        is_certain = is_certain and is_true is not None
    return possible[0].under(choice) if len(possible) == 1 else one_of(possible, choice)


@rule("IfExp")
def _conditional(ev: Evaluation, node: ast.IfExp) -> Value:
    is_true, choice = truth(ev, node.test, ev.value(node.test))
    if choice is not None:
        untaken.mark_expressions(ev, [node.body, node.orelse], choice)
    if is_true is not None:
        return ev.perhaps(node.body if is_true else node.orelse, choice, True).under(choice)
    return one_of([ev.perhaps(arm, choice, False) for arm in (node.body, node.orelse)], choice)


@rule("JoinedStr")
def _joined(ev: Evaluation, node: ast.JoinedStr) -> Value:
    parts = [ev.value(each) for each in node.values]
    is_known = all(type(each.obj) is str for each in parts)
    return Value("".join(e.obj for e in parts) if is_known else UNKNOWN, ev.members.any_deep(parts))


@rule("FormattedValue")
def _formatted(ev: Evaluation, node: ast.FormattedValue) -> Value:
    value, spec = (
        ev.value(node.value),
        ev.value(node.format_spec) if node.format_spec else Value(""),
    )
    shown = as_text(
        ev, node, value, {114: "__repr__", 115: "__str__"}.get(node.conversion, "__format__")
    )
    if shown is not None:
        return Value(taint=ev.members.deep(shown) or spec.taint)
    text = worked_out(format, value.obj, spec.obj) if node.conversion == -1 else UNKNOWN
    return Value(text, ev.members.deep(value) or spec.taint)


@rule("Lambda")
def _lambda(ev: Evaluation, node: ast.Lambda) -> Value:
    value = Value()
    value.code = key = ev.state.unit.path, node.lineno, "<lambda>"
    note_defaults(ev, key, node.args)
    return value


def note_defaults(ev: Evaluation, key: Any, args: ast.arguments) -> None:
    """A default is kept as a closure's cell is: by its name and its contents."""
    positional = [*getattr(args, "posonlyargs", ()), *args.args]
    named = [*zip(positional[::-1], args.defaults[::-1]), *zip(args.kwonlyargs, args.kw_defaults)]
    for parameter, default in named:
        value = ev.value(default) if default else CLEAN
        taint = value.taint or (ev.members.deep(value) if value.obj is UNKNOWN else None)
        if taint is not None and not ev.is_quiet:
            is_there = isinstance(default, (ast.Name, ast.Attribute, ast.Subscript))
            ev.heap.fill_cell((key, parameter.arg), value.obj if is_there else UNKNOWN, taint)


@rule("Yield")
def _yield(ev: Evaluation, node: ast.Yield) -> Value:
    ev.plan.yields.append((ev.value(node.value) if node.value else CLEAN).under(ev.plan.extra))
    return ev.plan.sent or CLEAN


@rule("YieldFrom")
def _yield_from(ev: Evaluation, node: ast.YieldFrom) -> Value:
    given = ev.value(node.value)
    source = storing.iterated(ev, given)
    ev.plan.yields.append(ev.members.element(source))
    if not ev.is_quiet:
        shape = ev.members.shape(source)
        ev.state.skipped = ev.state.skipped or shape
        # A generator tells, item by item, why it gives each.
        is_generator = given.code is not None or hasattr(type(given.obj), "gi_frame")
        ev.plan.chooser = given.taint if is_generator else shape
    return ev.plan.results.get("generator's result", CLEAN)

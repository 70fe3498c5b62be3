"""The taint of an expression, other than a call or a comprehension."""

from __future__ import annotations

import ast
import operator
from typing import Any

from heal_guard.resolve import UNKNOWN, class_attribute, is_a, literal, subscript_key
from heal_guard.taint import reading, storing, untaken
from heal_guard.taint.evaluation import Evaluation, rule
from heal_guard.taint.members import base_of
from heal_guard.taint.program_calls import invoke, special
from heal_guard.taint.values import (
    ATOMS,
    CLEAN,
    SEQUENCES,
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
_DIVISIONS = ("truediv", "floordiv", "mod")
_COSTLY = ("pow", "lshift", "matmul")
_LONGEST_TEXT = 10_000


def worked_out(function: Any, *args: Any) -> Any:
    """The result of a pure function on small plain values. It shows which way the code goes."""
    for each in args:
        kind = type(each)
        if kind not in ATOMS or (kind in (str, bytes) and len(each) > _LONGEST_TEXT):
            return UNKNOWN
    try:
        result = function(*args)
    except Exception:
        return UNKNOWN
    return result if type(result) in ATOMS else UNKNOWN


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
        return _ends_known(kind, members, others[:cut], others[cut:], shape)
    if kind is tuple and all(type(each.obj) in ATOMS and not each.taint for each in members):
        return Value(tuple(each.obj for each in members))  # it may be a key
    return sequence(kind, members, shape)


def _ends_known(
    kind: Any, head: list[Value], middle: list[Value], tail: list[Value], shape: Taint | None
) -> Value:
    parts = {**dict(enumerate(head)), **dict(enumerate(tail, -len(tail)))}
    return Value(draft=Draft(kind, parts, middle, shape))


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


class Mapping:
    """A dictionary in the making."""

    def __init__(self, ev: Evaluation) -> None:
        self._ev, self.draft = ev, Draft(dict)
        self.taint: Taint | None = None

    def add(self, key: Value, value: Value) -> None:
        self.taint = self.taint or self._ev.members.deep(key)
        if key.obj is UNKNOWN or not reading.is_hashable(key.obj):
            self._somewhere(value)
        else:
            self.draft.parts[key.obj] = value

    def merge(self, source: Value) -> None:
        members = self._ev.members
        self.taint = self.taint or source.taint
        self.draft.shape = self.draft.shape or members.shape(source)
        if base_of(source.obj, "__iter__") is dict or (source.draft and source.draft.kind is dict):
            keys, values = members.apart(source), members.apart(source, True)
            self.taint = self.taint or (members.shape(source) if self.draft.parts else None)
            if keys is None or values is None:
                self._somewhere(members.element(source, True))
            for key, value in zip(keys or (), values or ()):
                self.add(key, value)
            return
        source = storing.iterated(self._ev, source)
        for pair in members.apart(source) or members.candidates((source, False)):
            self.add(
                *(reading.item(self._ev.quietly(), ast.Pass(), pair, Value(n)) for n in (0, 1))
            )
        if members.apart(source) is None:
            self._somewhere(CLEAN)

    def _somewhere(self, value: Value) -> None:
        """It may take the place of any member so far."""
        self.draft.is_whole = False
        self.draft.others.append(value)
        if self._ev.members.is_marked(value):
            self.draft.others += self.draft.parts.values()
            self.draft.parts = {}

    def is_exact(self) -> bool:
        """Whether all its keys are known, and none depends on a heal."""
        return self.draft.is_whole and not (self.taint or self.draft.shape)

    def value(self) -> Value:
        return Value(taint=self.taint, draft=self.draft)


@rule("BinOp")
def _binary(ev: Evaluation, node: ast.BinOp) -> Value:
    return operate(ev, node, OPERATORS[type(node.op)], ev.value(node.left), ev.value(node.right))


def operate(ev: Evaluation, node: ast.AST, name: str, left: Value, right: Value) -> Value:
    if name in _DIVISIONS and type(left.obj) not in (str, bytes):
        ev.at_risk(right.taint, "arithmetic")
    if type(left.obj) in ATOMS and type(right.obj) in ATOMS:
        is_costly = name in _COSTLY or (name == "mul" and not is_a(left.obj, (int, float)))
        is_costly = is_costly or (name == "mul" and not is_a(right.obj, (int, float)))
        function = getattr(operator, f"__{name}__")
        result = UNKNOWN if is_costly else worked_out(function, left.obj, right.obj)
        return Value(result, left.taint or right.taint)
    method = special(ev, left.obj, f"__{name}__")
    if method is not None and special(ev, right.obj, f"__r{name}__") is None:
        return invoke(ev, node, method, left, right).under(right.taint)
    members, kind = ev.members, _container_kind(left)
    if name == "add" and kind in SEQUENCES and _container_kind(right) is kind:
        first, second, shape = members.apart(left), members.apart(right), members.shape(left)
        if first is not None and second is not None:
            return sequence(kind, first + second, shape or members.shape(right))
        middle = [members.element(v) for v, known in ((left, first), (right, second)) if not known]
        return _ends_known(kind, first or [], middle, second or [], shape or members.shape(right))
    if name == "mul" and kind in SEQUENCES:
        return bag(kind, [members.element(left)], members.shape(left) or members.deep(right))
    if name == "or" and kind is dict and _container_kind(right) is dict:
        made = Mapping(ev)
        made.merge(left)
        made.merge(right)
        return made.value()
    return Value(taint=members.deep(left) or members.deep(right))


def _container_kind(value: Value) -> Any:
    kind = value.draft.kind if value.draft else type(value.obj)
    return kind if kind in (list, tuple, dict) else None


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


def truth(ev: Evaluation, node: ast.AST, value: Value) -> tuple[bool | None, Taint | None]:
    """Which way a test goes, if that is known, and the taint that decides it."""
    obj = value.obj
    if type(obj) in ATOMS:
        return bool(obj), value.taint
    method = special(ev, obj, "__bool__") or special(ev, obj, "__len__")
    if method is not None:
        return None, invoke(ev, node, method, value).taint
    if base_of(obj, "__len__"):
        return len(obj) > 0, ev.members.shape(value)
    if obj is not UNKNOWN and (hasattr(type(obj), "__len__") or hasattr(type(obj), "__bool__")):
        return None, ev.members.deep(value)
    return None if obj is UNKNOWN else True, ev.members.shape(value)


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


def as_text(ev: Evaluation, node: ast.AST, value: Value, first: str) -> Value | None:
    """The text of an object whose class words it in the program's own code."""
    order = ("__format__", "__str__", "__repr__")
    for name in order[order.index(first) :] if type(value.obj) not in ATOMS else ():
        method = special(ev, value.obj, name)
        if method is not None:
            return invoke(ev, node, method, value, *[CLEAN] * (name == "__format__"))
        if class_attribute(type(value.obj), name) is vars(BaseException).get(name):
            return Value(taint=ev.members.deep(reading.attribute(ev, node, value, "args")))
        if class_attribute(type(value.obj), name) is not vars(object)[name]:
            break
    return None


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

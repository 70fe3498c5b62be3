"""The abstract value of an expression, other than a call."""

import ast
import functools
import operator
from collections.abc import Callable
from typing import Any

from heal_guard.resolve import UNKNOWN
from heal_static.libraries import Call, Libraries
from heal_static.machine import Frame
from heal_static.state import (
    ANY,
    CONTAINERS,
    OPAQUE,
    PLAIN,
    Taint,
    Value,
    constant,
    either,
    join,
    join_all,
    possibly,
)

_WORKED_OUT: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


class Expressions(Libraries):
    given: dict[ast.AST, Value]  # values that stand in for expressions, once

    def value(self, node: ast.AST) -> Value:
        if node in self.given:
            return self.given.pop(node)
        value: Value = getattr(self, "_of_" + type(node).__name__.lower(), self._blend)(node)
        self.note_input(value.taint if not isinstance(node, ast.Name) else None)
        return value

    def _blend(self, node: ast.AST) -> Value:
        children = (each for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr))
        parts = list(map(self.value, children))
        self._may_run_special_methods(*parts)
        # The text of an object need not show all that it holds.
        return PLAIN.under(either(*(e.taint for e in parts), possibly(self.state.deep(*parts))))

    def _may_run_special_methods(self, *values: Value) -> bool:
        things = (self.state.things[number] for each in values for number in each.things)
        may_run = any(self._has_methods(each, False) for each in things)
        if may_run:
            self.lose_sight("a special method of the program's may run", *values)
        return may_run

    def _of_constant(self, node: ast.Constant) -> Value:
        return constant(node.value)

    def _of_name(self, node: ast.Name) -> Value:
        return self.load(self.mangled(node.id))

    def _of_namedexpr(self, node: ast.NamedExpr) -> Value:
        value = self.value(node.value)
        self.assign(node.target, value)
        return value

    def _of_attribute(self, node: ast.Attribute) -> Value:
        return self.attribute(self.value(node.value), self.mangled(node.attr))

    def _of_subscript(self, node: ast.Subscript) -> Value:
        owner, key = self.value(node.value), self.value(node.slice)
        if method := self.special(owner, "__getitem__"):
            return self.invoke(method, owner, key)
        self.as_operation(node, owner, "__getitem__", key)
        found = self.item(owner, key)
        kinds = {self.state.things[each].kind for each in owner.things}
        if isinstance(node.slice, ast.Slice) and kinds == {"sequence"}:
            return self.state.bag(found).under(possibly(either(self.state.shape(owner), key.taint)))
        return join(found, owner).under(found.taint) if isinstance(node.slice, ast.Slice) else found

    def as_operation(self, node: ast.AST, owner: Value, method: str, *args: Value) -> None:
        """`os.environ[name]` is a call in all but spelling."""
        if kind := self.state.class_of(self.state.thing(owner)):
            self.check(Call(node, list(args), receiver=owner), kind._replace(name=method))

    def _of_list(self, node: ast.List | ast.Tuple | ast.Set) -> Value:
        values = [self.value(each) for each in node.elts]
        if isinstance(node, ast.Set) or any(isinstance(each, ast.Starred) for each in node.elts):
            return self.state.bag(*values).under(possibly(either(*(e.taint for e in values))))
        return self.state.container("sequence", {str(n): each for n, each in enumerate(values)})

    _of_tuple = _of_set = _of_list

    def _of_starred(self, node: ast.Starred) -> Value:
        return self.iterate(self.value(node.value))

    def _of_dict(self, node: ast.Dict) -> Value:
        members: dict[str, Value] = {}
        taint = None
        for key_node, value_node in zip(node.keys, node.values, strict=True):
            key = self.value(key_node) if key_node else PLAIN
            value, taint = self.value(value_node), either(taint, self.state.deep(key))
            if key.constant is UNKNOWN:
                taint = taint if key_node else either(taint, self.state.shape(value))
                value = value if key_node else self.state.element(value)
                members[ANY] = join(members.get(ANY, value), value).blurred()
            else:
                members[repr(key.constant)] = value
        return self.state.container("dict", members).under(possibly(taint))

    def _of_binop(self, node: ast.BinOp) -> Value:
        return self.operate(node.op, self.value(node.left), self.value(node.right))

    def operate(self, relation: ast.AST, left: Value, right: Value) -> Value:
        state, things = self.state, left.things | right.things
        direct = either(left.taint, right.taint)
        if not things:
            return constant(_worked_out(relation, left.constant, right.constant), direct)
        taint = either(direct, possibly(state.deep(left, right)))
        if self._may_run_special_methods(left, right):
            return Value(taint=possibly(taint))
        kind = state.class_of(state.thing(left))
        if isinstance(relation, ast.Div) and kind and kind.package == "pathlib":
            return self.instance("pathlib.Path").under(taint)
        if isinstance(relation, ast.Mod) and type(left.constant) in (str, bytes):
            return PLAIN.under(either(taint, state.deep(right)))
        if isinstance(relation, (ast.In, ast.NotIn)):
            return PLAIN.under(possibly(taint))
        kinds = {state.things[each].kind for each in things}
        if not kinds <= set(CONTAINERS):
            return Value(taint=taint)
        if isinstance(relation, ast.cmpop):
            return PLAIN.under(taint)
        if kinds == {"data"}:
            return Value(things, taint=taint)
        members = join(state.element(left), state.element(right))
        result = state.container("dict" if "dict" in kinds else "sequence", {ANY: members})
        return result.under(possibly(either(state.shape(left), state.shape(right))))

    def _of_unaryop(self, node: ast.UnaryOp) -> Value:
        operand = self.value(node.operand)
        if isinstance(node.op, ast.Not):
            is_true, taint = self.truth(operand)
            return constant(UNKNOWN if is_true is None else not is_true, taint)
        if isinstance(node.op, ast.USub):
            return self.operate(ast.Sub(), constant(0), operand)
        return self.operate(node.op, PLAIN, operand)

    def _of_compare(self, node: ast.Compare) -> Value:
        if len(node.ops) > 1:
            return self._blend(node).blurred()
        left, right = self.value(node.left), self.value(node.comparators[0])
        if not isinstance(node.ops[0], (ast.Is, ast.IsNot)):
            return self.operate(node.ops[0], left, right)
        is_known = right.constant is None and left.constant is not UNKNOWN
        holds = (left.constant is None) == isinstance(node.ops[0], ast.Is)
        return constant(holds if is_known else UNKNOWN, either(left.taint, right.taint))

    def truth(self, value: Value) -> tuple[bool | None, Taint | None]:
        if value.constant is not UNKNOWN:
            return bool(value.constant), value.taint
        state = self.state
        if self.special(value, "__bool__") or self.special(value, "__len__"):
            self._may_run_special_methods(value)
        is_object = any(state.things[each].kind not in CONTAINERS for each in value.things)
        return None, either(state.shape(value), possibly(state.deep(value)) if is_object else None)

    def _of_boolop(self, node: ast.BoolOp) -> Value:
        first = self.value(node.values[0])
        rest = node.values[1] if len(node.values) == 2 else ast.BoolOp(node.op, node.values[1:])
        is_true, taint = self.truth(first)
        goes_on = None if is_true is None else is_true == isinstance(node.op, ast.And)
        return self.choice(goes_on, taint, lambda: self.value(rest), lambda: first)

    def _of_ifexp(self, node: ast.IfExp) -> Value:
        test = self.truth(self.value(node.test))
        return self.choice(*test, lambda: self.value(node.body), lambda: self.value(node.orelse))

    def choice(
        self, is_true: bool | None, taint: Taint | None, *arms: Callable[[], Value]
    ) -> Value:
        results: list[Value] = []
        was_ghost = self.is_ghost

        def run(arm: Callable[[], Value]) -> None:
            value = arm()
            if self.is_ghost == was_ghost:
                results.append(value)

        self.branch(is_true, taint, *(functools.partial(run, arm) for arm in arms))
        return join_all(results).under(taint)

    def _of_listcomp(self, node: Any) -> Value:
        targets = (each for loop in node.generators for each in ast.walk(loop.target))
        names = frozenset(self.mangled(each.id) for each in targets if isinstance(each, ast.Name))
        outer, is_dict = self.frame, isinstance(node, ast.DictComp)
        counts: list[Taint | None] = []

        def turn() -> Value:
            for loop in node.generators:
                source = self.value(loop.iter)
                self.assign(loop.target, self.iterate(source))
                counts.append(self.state.shape(source))
                counts.extend(self.truth(self.value(each))[1] for each in loop.ifs)
                self.state.control = either(self.state.control, possibly(either(*counts)))
            counts.append(self.state.deep(self.value(node.key)) if is_dict else None)
            return self.value(node.value if is_dict else node.elt)

        with self.inside(Frame(self.new_namespace(), None, outer.path, outer.space, outer, names)):
            item = self.choice(None, None, turn, lambda: PLAIN)
        if isinstance(node, ast.GeneratorExp):
            self.lazy_code = self.lazy_code or self.here("a generator expression")
        made = self.state.container("dict" if is_dict else "sequence", {ANY: item.blurred()})
        return made.under(possibly(either(*counts)))

    _of_setcomp = _of_dictcomp = _of_generatorexp = _of_listcomp

    def _of_yield(self, node: ast.Yield | ast.YieldFrom) -> Value:
        value = self.value(node.value) if node.value else PLAIN
        value = self.iterate(value) if isinstance(node, ast.YieldFrom) else value
        self.frame.yields.append(value.under(self.state.control))
        self.state.is_certain = False  # nobody may ask for the next item
        self.jumps += 1
        self.lazy_code = self.lazy_code or self.here("a generator")
        return OPAQUE

    _of_yieldfrom = _of_yield

    def _of_await(self, node: ast.Await) -> Value:
        value = self.value(node.value)
        self.lose_sight("other tasks run at an `await`")
        return value

    def assign(self, target: Any, value: Value) -> None:
        if isinstance(target, ast.Name):
            self.bind(self.mangled(target.id), value)
        elif isinstance(target, ast.Attribute):
            self.set_attribute(self.value(target.value), self.mangled(target.attr), value)
        elif isinstance(target, ast.Subscript):
            owner, key = self.value(target.value), self.value(target.slice)
            if method := self.special(owner, "__setitem__"):
                self.invoke(method, owner, key, value)
                return
            self.as_operation(target, owner, "__setitem__", key, value)
            if isinstance(target.slice, ast.Slice):
                value = join_all([value, self.state.element(value), self.state.element(owner)])
            self.set_item(owner, key, value)
        elif isinstance(target, ast.Starred):
            self.assign(target.value, self.state.bag(value))
        else:
            parts = self.apart(value, len(target.elts)) or []
            has_star = any(isinstance(each, ast.Starred) for each in target.elts)
            if has_star or len(parts) != len(target.elts):
                parts = [self.iterate(value)] * len(target.elts)
            for each, part in zip(target.elts, parts, strict=True):
                self.assign(each, part)


def _worked_out(relation: ast.AST, left: Any, right: Any) -> Any:
    if type(relation) not in _WORKED_OUT or left is UNKNOWN or right is UNKNOWN:
        return UNKNOWN
    try:
        return _WORKED_OUT[type(relation)](left, right)
    except (TypeError, ArithmeticError):
        return UNKNOWN

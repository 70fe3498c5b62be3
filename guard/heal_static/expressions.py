"""The abstract value of an expression."""

import ast
import operator
from collections.abc import Callable
from typing import Any

from heal_guard.effects.lookup import OPERATIONS, Callee
from heal_guard.resolve import UNKNOWN
from heal_static import libraries, objects
from heal_static.machine import Frame, Machine
from heal_static.snapshot import Thing
from heal_static.state import (
    ANY,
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

_OPERATORS: dict[type, tuple[str, Callable[[Any, Any], Any] | None]] = {
    ast.Add: ("add", operator.add),
    ast.Sub: ("sub", operator.sub),
    ast.Div: ("truediv", operator.truediv),
    ast.FloorDiv: ("floordiv", operator.floordiv),
    ast.Mult: ("mul", None),
    ast.Mod: ("mod", None),
    ast.Eq: ("eq", operator.eq),
    ast.NotEq: ("ne", operator.ne),
    ast.Lt: ("lt", operator.lt),
    ast.LtE: ("le", operator.le),
    ast.Gt: ("gt", operator.gt),
    ast.GtE: ("ge", operator.ge),
    ast.In: ("contains", None),
    ast.NotIn: ("contains", None),
}


class Expressions(Machine):
    inputs: Taint | None = None  # that went into anything which may raise, since the last `try`

    def invoke(self, function: Value, args: list[Value]) -> Value:
        raise NotImplementedError

    def branch(
        self, is_true: bool | None, taint: Taint | None, arms: list[Callable[[], object]]
    ) -> None:
        raise NotImplementedError

    def note_input(self, taint: Taint | None) -> None:
        self.inputs = self.inputs or taint

    def value(self, node: ast.AST) -> Value:
        if node in self.given:
            return self.given.pop(node)
        rule: Callable[[Any], Value] | None = getattr(
            self, "_of_" + type(node).__name__.lower(), None
        )
        value = rule(node) if rule else self._blend(node)
        self.note_input(value.taint if not isinstance(node, ast.Name) else None)
        return value

    def _blend(self, node: ast.AST) -> Value:
        parts = [
            self.value(each) for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr)
        ]
        # The text of an object need not show all that it holds.
        held = (possibly(self.state.deep(each)) for each in parts)
        return Value(frozenset(), taint=either(*(each.taint for each in parts), *held))

    def _of_constant(self, node: ast.Constant) -> Value:
        return constant(node.value)

    def _of_name(self, node: ast.Name) -> Value:
        return self.load(self.mangled(node.id))

    def _of_namedexpr(self, node: ast.NamedExpr) -> Value:
        value = self.value(node.value)
        self.assign(node.target, value)
        return value

    def _of_attribute(self, node: ast.Attribute) -> Value:
        return objects.attribute(self, self.value(node.value), self.mangled(node.attr), self.invoke)

    def _of_subscript(self, node: ast.Subscript) -> Value:
        owner, key = self.value(node.value), self.value(node.slice)
        if method := objects.special(self.state, owner, "__getitem__"):
            return self.invoke(method, [owner, key])
        self._as_operation(node, owner, "__getitem__", [key])
        found = objects.item(self, owner, key)
        if isinstance(node.slice, ast.Slice) and owner.things:
            return objects.container(self.state, "sequence", {ANY: found}).under(
                possibly(either(owner.taint, key.taint))
            )
        return found

    def _as_operation(self, node: ast.AST, owner: Value, method: str, args: list[Value]) -> None:
        """`os.environ[name]` is a call in all but spelling."""
        kind = self.state.things[self.state.things[owner.only or 0].of_class or 0].callee
        operation = kind and OPERATIONS.find(Callee(kind[0], method, kind[2]))
        if operation:
            libraries.check(self, libraries.Call(node, args, receiver=owner), operation)

    def _of_list(self, node: ast.List | ast.Tuple | ast.Set) -> Value:
        values = [self.value(each) for each in node.elts]
        if isinstance(node, ast.Set) or any(isinstance(each, ast.Starred) for each in node.elts):
            return objects.container(
                self.state, "sequence", {ANY: join_all(values, PLAIN).blurred()}
            )
        return objects.container(
            self.state, "sequence", {str(n): each for n, each in enumerate(values)}
        )

    _of_tuple = _of_set = _of_list

    def _of_starred(self, node: ast.Starred) -> Value:
        return self.iterate(self.value(node.value))

    def _of_dict(self, node: ast.Dict) -> Value:
        members: dict[str, Value] = {}
        taint = None
        for key_node, value_node in zip(node.keys, node.values, strict=True):
            key = self.value(key_node) if key_node else OPAQUE
            value, taint = self.value(value_node), either(taint, self.state.deep(key))
            if key.constant is UNKNOWN:
                value = value if key_node else self.state.element(value)
                members[ANY] = join(members.get(ANY, value), value).blurred()
            else:
                members[repr(key.constant)] = value
        return objects.container(self.state, "dict", members).under(possibly(taint))

    def _of_binop(self, node: ast.BinOp) -> Value:
        return self.operate(node.op, self.value(node.left), self.value(node.right))

    def operate(self, relation: ast.AST, left: Value, right: Value) -> Value:
        state = self.state
        name, function = _OPERATORS.get(type(relation), ("", None))
        if any(state.things[each].is_in_scope for each in left.things | right.things):
            return self.lose_sight("an operator may be the program's own", left, right)
        if not left.things and not right.things:
            return constant(
                _worked_out(function, left.constant, right.constant),
                either(left.taint, right.taint),
            )
        taint = either(
            left.taint, right.taint, possibly(state.deep(left)), possibly(state.deep(right))
        )
        kind = state.things[state.things[left.only or 0].of_class or 0].callee
        if name == "truediv" and kind and kind[0] == "pathlib":
            return objects.instance(state, "pathlib", "Path").under(taint)
        if name == "mod" and type(left.constant) in (str, bytes):
            return Value(frozenset(), taint=either(taint, state.deep(right)))
        if isinstance(relation, ast.cmpop):
            return Value(frozenset(), taint=taint if name != "contains" else possibly(taint))
        if any(
            state.things[each].kind in objects.CONTAINERS for each in left.things | right.things
        ):
            members = join(state.element(left), state.element(right))
            return objects.container(state, "sequence", {ANY: members}).under(
                possibly(either(left.taint, right.taint))
            )
        return Value(taint=taint)

    def _of_unaryop(self, node: ast.UnaryOp) -> Value:
        operand = self.value(node.operand)
        if isinstance(node.op, ast.Not):
            is_true, taint = self.truth(operand)
            return constant(UNKNOWN if is_true is None else not is_true, taint)
        is_negative = isinstance(node.op, ast.USub) and type(operand.constant) in (int, float)
        return constant(-operand.constant if is_negative else UNKNOWN, self.state.deep(operand))

    def _of_compare(self, node: ast.Compare) -> Value:
        left, right = self.value(node.left), self.value(node.comparators[0])
        if len(node.ops) > 1:
            rest = [self.value(each) for each in node.comparators[1:]]
            return Value(
                frozenset(), taint=possibly(either(*map(self.state.deep, [left, right, *rest])))
            )
        if not isinstance(node.ops[0], (ast.Is, ast.IsNot)):
            return self.operate(node.ops[0], left, right)
        is_known = right.constant is None and left.constant is not UNKNOWN
        holds = (left.constant is None) == isinstance(node.ops[0], ast.Is)
        return constant(holds if is_known else UNKNOWN, either(left.taint, right.taint))

    def truth(self, value: Value) -> tuple[bool | None, Taint | None]:
        if value.constant is not UNKNOWN:
            return bool(value.constant), value.taint
        is_object = any(
            self.state.things[each].kind not in objects.CONTAINERS for each in value.things
        )
        return None, either(
            self.state.shape(value), possibly(self.state.deep(value)) if is_object else None
        )

    def _of_boolop(self, node: ast.BoolOp) -> Value:
        first = self.value(node.values[0])
        rest = node.values[1] if len(node.values) == 2 else ast.BoolOp(node.op, node.values[1:])
        is_true, taint = self.truth(first)
        goes_on = None if is_true is None else is_true == isinstance(node.op, ast.And)
        return self._choice(goes_on, taint, lambda: self.value(rest), lambda: first)

    def _of_ifexp(self, node: ast.IfExp) -> Value:
        is_true, taint = self.truth(self.value(node.test))
        return self._choice(
            is_true, taint, lambda: self.value(node.body), lambda: self.value(node.orelse)
        )

    def _choice(
        self, is_true: bool | None, taint: Taint | None, *arms: Callable[[], Value]
    ) -> Value:
        results: list[Value] = []
        was_ghost = self.is_ghost

        def run(arm: Callable[[], Value]) -> None:
            value = arm()
            results.extend([value] * (self.is_ghost == was_ghost))

        self.branch(is_true, taint, [lambda: run(arms[0]), lambda: run(arms[1])])
        return join_all(results).under(taint)

    def _of_listcomp(self, node: Any) -> Value:
        names = {
            each.id
            for loop in node.generators
            for each in ast.walk(loop.target)
            if isinstance(each, ast.Name)
        }
        owner = self.state.make(Thing(kind="module")).only or 0
        frame = Frame(
            owner,
            None,
            self.frame.path,
            self.frame.space,
            self.frame,
            frozenset(map(self.mangled, names)),
        )
        results: list[Value] = []
        counts: list[Taint | None] = []

        def turn() -> None:
            for loop in node.generators:
                source = self.value(loop.iter)
                self.assign(loop.target, self.iterate(source))
                counts.extend(
                    [
                        self.state.shape(source),
                        *(self.truth(self.value(each))[1] for each in loop.ifs),
                    ]
                )
                self.state.control = either(self.state.control, possibly(either(*counts)))
            counts.append(
                self.state.deep(self.value(node.key)) if isinstance(node, ast.DictComp) else None
            )
            results.append(self.value(node.value if isinstance(node, ast.DictComp) else node.elt))

        with self.inside(frame):
            self.branch(None, None, [turn, lambda: None])
        if isinstance(node, ast.GeneratorExp) and self.state.has_spread:
            self.doubt("a generator expression runs later")
        kind = "dict" if isinstance(node, ast.DictComp) else "sequence"
        return objects.container(self.state, kind, {ANY: join_all(results).blurred()}).under(
            possibly(either(*counts))
        )

    _of_setcomp = _of_dictcomp = _of_generatorexp = _of_listcomp

    def _of_yield(self, node: ast.Yield | ast.YieldFrom) -> Value:
        value = self.value(node.value) if node.value else PLAIN
        value = self.iterate(value) if isinstance(node, ast.YieldFrom) else value
        self.frame.yields.append(value.under(self.state.control))
        self.state.is_certain = False  # nobody may ask for the next item
        self.jumps += 1
        if self.state.has_spread:
            self.doubt("other code runs at a `yield`")
        return OPAQUE

    _of_yieldfrom = _of_yield

    def _of_await(self, node: ast.Await) -> Value:
        value = self.value(node.value)
        self.lose_sight("other tasks run at an `await`")
        return value

    def iterate(self, source: Value) -> Value:
        """Some item."""
        if method := objects.special(self.state, source, "__iter__"):
            source = self.invoke(method, [source])
        if any(self.state.things[each].kind not in objects.CONTAINERS for each in source.things):
            return self.lose_sight("an iterator is not known", source).under(source.taint)
        is_keys = (
            all(self.state.things[each].kind == "dict" for each in source.things) and source.things
        )
        return Value(taint=self.state.shape(source)) if is_keys else self.state.element(source)

    def apart(self, source: Value, most: int) -> list[Value] | None:
        state, number = self.state, source.only or 0
        thing = state.things[number]
        if (
            thing.kind != "sequence"
            or not thing.is_whole
            or ANY in state.store.get(number, {})
            or number < state.stale
        ):
            return None
        items = [state.read(number, str(n)) for n in range(len(list(state.members(number))))]
        return (
            [(each or OPAQUE).under(source.taint) for each in items] if len(items) <= most else None
        )

    def assign(self, target: Any, value: Value) -> None:
        if isinstance(target, ast.Name):
            self.bind(self.mangled(target.id), value)
        elif isinstance(target, ast.Attribute):
            objects.set_attribute(self, self.value(target.value), self.mangled(target.attr), value)
        elif isinstance(target, ast.Subscript):
            owner, key = self.value(target.value), self.value(target.slice)
            if method := objects.special(self.state, owner, "__setitem__"):
                self.invoke(method, [owner, key, value])
                return
            self._as_operation(target, owner, "__setitem__", [key, value])
            objects.set_item(
                self,
                owner,
                key,
                join(value, self.state.element(value))
                if isinstance(target.slice, ast.Slice)
                else value,
            )
        elif isinstance(target, ast.Starred):
            self.assign(target.value, objects.container(self.state, "sequence", {ANY: value}))
        else:
            parts = self.apart(value, len(target.elts))
            if (
                parts is None
                or len(parts) != len(target.elts)
                or any(isinstance(each, ast.Starred) for each in target.elts)
            ):
                parts = [self.iterate(value)] * len(target.elts)
            for each, part in zip(target.elts, parts, strict=True):
                self.assign(each, part)


def _worked_out(function: Callable[[Any, Any], Any] | None, left: Any, right: Any) -> Any:
    if function is None or left is UNKNOWN or right is UNKNOWN:
        return UNKNOWN
    try:
        return function(left, right)
    except (TypeError, ArithmeticError):
        return UNKNOWN

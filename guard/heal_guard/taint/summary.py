"""Sum up an expression that only computes: which places it reads, and which reach its value.

A summary holds while its places hold plain data and its calls go to the same functions, so that no
code runs which it has not seen. Functions of the program's that only compute are summed up with it.
"""

from __future__ import annotations

import ast
import operator
import types
from typing import TYPE_CHECKING, Any, NamedTuple

from heal_guard.effects.lookup import expand, identify
from heal_guard.resolve import UNKNOWN, is_a, literal, mangle, qualified_name, subscript_key
from heal_guard.taint import mentions, places
from heal_guard.taint.activation import Activation, Unit
from heal_guard.taint.places import Place, Unfit

if TYPE_CHECKING:
    from heal_guard.taint.tracker import Tracker

# Their results depend on their arguments, but only on the outside of a container.
_SHALLOW = frozenset(
    expand(
        """builtins.{abs,round,ord,chr,len,divmod,pow,min,max,sorted,int,float,bool,list,tuple}
        builtins.range decimal.Decimal posixpath.{join,basename,dirname,normpath} json.loads"""
    )
)
_DEEP = frozenset(expand("builtins.{sum,any,all,str,repr,format} json.dumps"))
_PARSERS = frozenset("int float loads index encode decode".split())
_SURE = frozenset("abs round ord chr len min max sorted bool list tuple any all str repr".split())
_PURE_METHODS = frozenset([*dir(str), "decode", "hex", "is_integer", "get", "quantize"])
_KEYED = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mod: operator.mod}
_DEEPEST_CALL, _MOST_BRANCHES = 4, 16


class Flow(NamedTuple):
    """Sets of reads, as bits. Each read has one bit for its reference and one for its members."""

    surely: int = 0  # if one of these is tainted, so is the value
    within: int = 0  # or at least a member of it
    maybe: int = 0  # if none of these is, nothing in it is

    def __or__(self, other: Flow) -> Flow:
        surely = self.surely | other.surely
        return Flow(surely, surely, self.maybe | other.maybe)

    def digested(self) -> Flow:
        return Flow(self.within, self.within, self.maybe)

    def either(self, other: Flow, test: Flow) -> Flow:
        surely, within = self.surely & other.surely, self.within & other.within
        maybe = self.maybe | other.maybe | test.maybe
        return Flow(surely | test.surely, within | test.surely, maybe)


def _holding(members: list[Flow]) -> Flow:
    within = maybe = 0
    for each in members:
        within, maybe = within | each.within, maybe | each.maybe
    return Flow(0, within, maybe)


class Summary:
    def __init__(self, tracker: Tracker, state: Activation) -> None:
        self.tracker, self.state = tracker, state
        self.reads: dict[Place, int] = {}  # to their first bits
        self.passed: list[Place] = []  # looked up, and perhaps never used
        self.callees: list[tuple[Place, bool, Any]] = []  # with whether each is a bound method
        self.branches = 0
        self.variables: set[Place] = set()
        self.roots: dict[Place, frozenset[str]] = {}  # the variables that decide where a place is
        self.methods: set[str] = set()  # of plain data, by name
        self.risks: dict[str, int] = {}  # the reads that decide each kind of error
        self.updated = 0  # reads that `+=` would change, unless they are immutable
        self.codes: set[int] = set()  # of the program's functions that it calls

    def read(self, place: Place) -> Flow:
        bit = self.reads.setdefault(place, 1 << 2 * len(self.reads))
        return Flow(bit, 3 * bit, 3 * bit)

    def made(self, place: Place, *parts: Place) -> Place:
        self.roots[place] = frozenset(name for each in parts for name in self.roots.get(each, ()))
        return place

    def risk(self, error: str, flow: Flow) -> None:
        self.risks[error] = self.risks.get(error, 0) | flow.maybe


class Reader:
    """Sums up the code of one function. A variable stands for a place, or else for a flow."""

    def __init__(self, summary: Summary, unit: Unit, function: Any = None, depth: int = 0) -> None:
        self._summary, self._unit, self._function, self._depth = summary, unit, function, depth
        self._heap, self._class_name = summary.tracker.heap, unit.scopes[0].class_name
        self._names: dict[str, Place | Flow] = {}

    def place(self, node: Any) -> Place:
        found = self._value(node)
        if isinstance(found, Flow):
            raise Unfit
        return found

    def flow(self, node: Any) -> Flow:
        if literal(node) is not UNKNOWN:
            return Flow()
        return self._as_flow(self._value(node))

    def _as_flow(self, found: Place | Flow) -> Flow:
        return found if isinstance(found, Flow) else self._summary.read(found)

    def _value(self, node: Any) -> Place | Flow:
        if literal(node) is not UNKNOWN:
            return places.constant(literal(node))
        rule = getattr(self, "_" + type(node).__name__.lower(), None)
        if rule is None:
            raise Unfit
        return rule(node)  # type: ignore[no-any-return]

    def _name(self, node: ast.Name) -> Place | Flow:
        name = mangle(node.id, self._class_name)
        if name not in self._names:
            roots = ["*"] * (name in self._unit.outline.declared_names)
            if self._function is None:
                place = places.variable(self._heap, self._unit, name)
            elif name in self._unit.homes:
                raise Unfit
            else:
                place = places.of_module(self._heap, self._function.__globals__, name)
            self._names[name], self._summary.roots[place] = place, frozenset([name, *roots])
            self._summary.variables.add(place)
        return self._names[name]

    def _attribute(self, node: ast.Attribute) -> Place:
        name, owner = mangle(node.attr, self._class_name), self.place(node.value)
        return self._summary.made(places.attribute(self._heap, owner, name), owner)

    def key(self, node: Any) -> Place:
        if isinstance(node, ast.BinOp) and type(node.op) in _KEYED:
            function, parts = _KEYED[type(node.op)], (self.key(node.left), self.key(node.right))
        elif isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
            function, parts = operator.sub, (places.constant(0), self.key(node.operand))
        else:
            return self.place(node)
        return self._summary.made(places.worked_out(function, *parts), *parts)

    def _member(self, *parts: Place) -> Place:
        return self._summary.made(places.item(self._heap, *parts), *parts)

    def _subscript(self, node: ast.Subscript) -> Place | Flow:
        owner, key = self._value(node.value), subscript_key(node)
        try:
            if not isinstance(owner, Flow):
                return self._member(owner, self.key(key))
        except Unfit:
            pass
        found = self._as_flow(owner) | self.flow(key)
        self._summary.risk("lookup", found)
        return found

    def _all(self, nodes: Any) -> Flow:
        found = Flow()
        for node in filter(None, nodes):
            found |= self.flow(node)
        return found

    def _slice(self, node: ast.Slice) -> Flow:
        return self._all([node.lower, node.upper, node.step])

    def _binop(self, node: ast.BinOp) -> Flow:
        return self.operated(node.op, self.flow(node.left), self.flow(node.right))

    def operated(self, operation: ast.operator, left: Flow, right: Flow) -> Flow:
        if isinstance(operation, (ast.Div, ast.FloorDiv, ast.Mod)):
            self._summary.risk("arithmetic", right)
        return left | right

    def _unaryop(self, node: ast.UnaryOp) -> Flow:
        return self._all([node.operand])

    def _compare(self, node: ast.Compare) -> Flow:
        found = self._all([node.left, node.comparators[0]])
        return found.either(self._all(node.comparators[1:]), found)

    def _boolop(self, node: ast.BoolOp) -> Flow:
        first = self.flow(node.values[0])
        return first.either(self._all(node.values[1:]), first)

    def _ifexp(self, node: ast.IfExp) -> Flow:
        return self.flow(node.body).either(self.flow(node.orelse), self.flow(node.test))

    def _joinedstr(self, node: ast.JoinedStr) -> Flow:
        return self._all(node.values)

    def _formattedvalue(self, node: ast.FormattedValue) -> Flow:
        return self.flow(node.value).digested() | self._all([node.format_spec])

    def _list(self, node: ast.List | ast.Tuple) -> Flow:
        return _holding([self.flow(each) for each in node.elts])

    _tuple = _list

    def _dict(self, node: ast.Dict) -> Flow:
        if None in node.keys:
            raise Unfit
        return _holding([self.flow(each) for each in [*node.keys, *node.values]])

    def _listcomp(self, node: ast.ListComp | ast.GeneratorExp) -> Flow:
        outer, parts = self._names, []
        self._names = dict(outer)
        for loop in node.generators:
            source = self.flow(loop.iter)
            if loop.is_async or not isinstance(loop.target, ast.Name):
                raise Unfit
            self._names[mangle(loop.target.id, self._class_name)] = source
            parts += [source, *map(self.flow, loop.ifs)]
        parts.append(self.flow(node.elt))
        self._names = outer
        return Flow(maybe=_holding(parts).maybe)

    def _arguments(self, node: ast.Call) -> list[Flow]:
        """Of a function that is done with a generator expression when it returns."""
        if any(each.arg is None for each in node.keywords):
            raise Unfit
        first, others = node.args[:1], [*node.args[1:], *(each.value for each in node.keywords)]
        flows = [
            self._listcomp(each) if isinstance(each, ast.GeneratorExp) else self.flow(each)
            for each in first
        ]
        return flows + [self.flow(each) for each in others]

    def callee(self, node: Any) -> tuple[Place, Any]:
        """The function that is there now, and must be each time."""
        place = self.place(node)
        function = place(self._summary.state)[0]
        policy = self._summary.tracker.host.policy
        if policy.functions and policy.named(qualified_name(function)):
            raise Unfit
        is_bound = type(function) is types.MethodType
        self._summary.callees.append((place, is_bound, function.__func__ if is_bound else function))
        return place, function

    def _call(self, node: ast.Call) -> Place | Flow:
        if isinstance(node.func, ast.Attribute):
            owner = self._value(node.func.value)
            kind = str if isinstance(owner, Flow) else type(owner(self._summary.state)[0])
            if kind in places.DICTS or kind in places.immutable_kinds():
                self._summary.methods.add(node.func.attr)
            if kind in places.DICTS and node.func.attr == "get" and not isinstance(owner, Flow):
                default = self.place(node.args[1]) if node.args[1:] else places.constant(None)
                return self._member(owner, self.key(node.args[0]), default)
            if kind in places.immutable_kinds():
                return self._method(node, node.func.attr, self._as_flow(owner))
        place, function = self.callee(node.func)
        inner = function.__func__ if type(function) is types.MethodType else function
        if type(inner) is types.FunctionType and self._summary.tracker.is_in_scope(inner.__code__):
            receiver = self._summary.made(places.receiver(place), place)
            return self._own_function(node, inner, [receiver] * (inner is not function))
        callee = identify(function)
        name = callee.owners[0][1] if is_a(function, type) else callee.name
        dotted = f"{callee.package}.{name}"
        is_pure = dotted in _SHALLOW or dotted in _DEEP or callee.package == "math"
        if not is_pure or (callee.owners and not is_a(function, type)):
            raise Unfit
        found = Flow()
        for each in self._arguments(node):
            is_chosen = name in ("min", "max")
            found |= each.digested() if dotted in _DEEP or is_chosen else each
        if name not in _SURE:
            self._summary.risk("value" if name in _PARSERS else "other", found)
        return found

    def _method(self, node: ast.Call, name: str, found: Flow) -> Flow:
        if name not in _PURE_METHODS or name[0] == "_":
            raise Unfit
        if name != "join" and any(isinstance(each, ast.GeneratorExp) for each in node.args):
            raise Unfit
        for each in self._arguments(node):
            if name == "get":  # its default may go unused
                each = Flow(maybe=each.maybe)
            found |= each.digested() if name in ("join", "format") else each
        if name in _PARSERS:
            self._summary.risk("value", found)
        return found

    def _own_function(self, node: Any, function: Any, bound: list[Place]) -> Flow:
        unit = self._summary.tracker.unit_of(function.__code__)
        if unit is None or len(unit.scopes) > 1 or self._depth >= _DEEPEST_CALL:
            raise Unfit
        if unit.is_lazy or unit.protected_as or unit.rest or unit.more or function.__closure__:
            raise Unfit
        scope, inner = unit.scopes[0], Reader(self._summary, unit, function, self._depth + 1)
        if scope.outer_names or mentions.has_shared_default(unit):
            raise Unfit
        inner._names = dict.fromkeys(unit.named, Flow())
        inner._names.update(zip(unit.positional, [*bound, *map(self._passed, node.args)]))
        for each in node.keywords:
            if each.arg is None:
                raise Unfit
            inner._names[each.arg] = self._passed(each.value)
        self._summary.codes.add(id(unit.code))
        body = scope.node.body
        return inner._body(body if isinstance(body, list) else [ast.Return(body)])

    def _passed(self, node: Any) -> Place | Flow:
        """A member that is never used must still be one that no code computes."""
        found = self._value(node)
        if not isinstance(found, Flow) and isinstance(
            node, (ast.Attribute, ast.Subscript, ast.Call)
        ):
            self._summary.passed.append(found)
        return found

    def _body(self, statements: list[Any]) -> Flow:
        """What a function returns. The statements after an `if` are followed with each arm."""
        for position, node in enumerate(statements):
            if isinstance(node, ast.Return):
                return self.flow(node.value) if node.value else Flow()
            if isinstance(node, ast.If):
                test, names, results = self.flow(node.test), self._names, []
                self._summary.branches += 1
                if self._summary.branches > _MOST_BRANCHES:
                    raise Unfit
                for arm in (node.body, node.orelse):
                    self._names = dict(names)
                    results.append(self._body(arm + statements[position + 1 :]))
                returns = any(isinstance(each, ast.Return) for each in ast.walk(node))
                return results[0].either(results[1], test if returns else Flow(maybe=test.maybe))
            self._simple(node)
        return Flow()

    def _simple(self, node: Any) -> None:
        targets = getattr(node, "targets", None) or [getattr(node, "target", None)]
        if isinstance(node, ast.Expr):
            self.flow(node.value)
        elif isinstance(node, (ast.Assign, ast.AnnAssign, ast.AugAssign)) and node.value:
            if len(targets) > 1 or not isinstance(targets[0], ast.Name):
                raise Unfit
            value = (
                self.updated(node) if isinstance(node, ast.AugAssign) else self._passed(node.value)
            )
            self._names[mangle(targets[0].id, self._class_name)] = value
        elif not isinstance(node, ast.Pass):
            raise Unfit

    def updated(self, node: ast.AugAssign) -> Flow:
        old = self.flow(node.target)
        self._summary.updated |= old.maybe
        return self.operated(node.op, old, self.flow(node.value))

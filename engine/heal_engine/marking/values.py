"""Which of the values that a heal hands to the program are not in the program's data."""

import ast
import builtins
import re
from collections.abc import Iterator

from heal_engine.marking.source import called_name, container_effect, failed_statement
from heal_engine.messages import Crash
from heal_guard import healcore

_EMPTY = ("0", "0.0", "''", "b''", "[]", "{}", "set()", "list()", "dict()")
# Calls that put one of their arguments in the place of a missing value, and its position.
_DEFAULTS = {"get": 1, "setdefault": 1, "pop": 1, "next": 1, "getattr": 2, "fillna": 0}
_DEFAULT_KEYWORDS = ("default", "fill_value", "fillvalue", "nan")
# Given only constants, these make a constant.
_MAKERS = """Decimal Fraction date datetime decimal fractions math np numpy pandas pd random time
timedelta uuid""".split()

_UNKNOWN = re.compile(r"(?i)None|''|'n/a'|(float|Decimal)\('nan'\)|\w+\.(nan|NA|NaT)")
_ERRORS_OF_ABSENCE = {"LookupError", "ZeroDivisionError", "StopIteration", "StatisticsError"}
_ABSENCE = re.compile(
    r"NoneType|\bNa[NT]\b|NAType|\bempty\b|zero-size|(string to float|with base 10): '\D*'$"
)
_PLACEHOLDER = re.compile(r"(?i)'\s*(#?n/?a|nan|null|none|unknown|missing|[-?]*)\s*'")
_RECORDS = (ast.Dict, ast.List, ast.Tuple, ast.Set, ast.ListComp, ast.DictComp, ast.SetComp)


def made_up(tree: ast.Module, crash: Crash) -> list[ast.expr]:
    """The values that come neither from the data nor from the failed statement."""
    own = {ast.dump(each) for each in _handed_on(failed_statement(crash))}
    starts = _starts_of_totals(tree, crash)
    values = (each for each in _handed_on(tree) if ast.dump(each) not in own)
    return [each for each in values if each not in starts and _is_constant(each, crash)]


def carries_unknown(tree: ast.Module, crash: Crash) -> bool:
    """Whether all that it makes up says "not known", of a value that was indeed not known."""
    values = made_up(tree, crash)
    if not values or not all(_UNKNOWN.fullmatch(ast.unparse(each)) for each in values):
        return False
    return _lacked_a_value(crash) and not _replaces_a_record(tree, values, crash)


def _lacked_a_value(crash: Crash) -> bool:
    if _ERRORS_OF_ABSENCE.intersection(crash.error_types) or _ABSENCE.search(crash.message):
        return True
    texts = [*re.findall(r"'[^']*'", crash.message), *(each.value.text for each in crash.operands)]
    return any(map(_PLACEHOLDER.fullmatch, texts))


def _replaces_a_record(tree: ast.Module, values: list[ast.expr], crash: Crash) -> bool:
    """In the place of a whole record, or of a function's work, None loses what is known too."""
    statement = failed_statement(crash)
    left = (frame for frame in crash.stack if frame.number < 0 and frame.in_scope)
    is_deeper = any(not frame.function.startswith("<") for frame in left)
    if not is_deeper and not isinstance(getattr(statement, "value", None), _RECORDS):
        return False
    targets = set(map(ast.unparse, getattr(statement, "targets", [])))
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign) and targets.isdisjoint(map(ast.unparse, node.targets)):
            continue
        if any(each in values for each in _results(node)):
            return True
    return False


def _handed_on(tree: ast.AST) -> Iterator[ast.expr]:
    for node in ast.walk(tree):
        for value in _results(node):
            yield from _alternatives(value)
        if isinstance(node, ast.Call):
            for argument in (*node.args, *(each.value for each in node.keywords)):
                yield from _fallbacks(argument)
            yield from _defaults(node)
        elif isinstance(node, ast.BinOp | ast.List | ast.Tuple | ast.Dict | ast.FormattedValue):
            for part in ast.iter_child_nodes(node):
                yield from _fallbacks(part)
        elif isinstance(node, ast.ListComp | ast.SetComp | ast.GeneratorExp):
            yield from _fallbacks(node.elt)
        elif isinstance(node, ast.DictComp | ast.Attribute):
            yield from _fallbacks(node.value)


def _results(node: ast.AST) -> list[ast.expr]:
    if isinstance(node, ast.Assign | ast.AnnAssign | ast.Return):
        return [node.value] if node.value else []
    if isinstance(node, ast.AugAssign):
        return list(_fallbacks(node.value))
    if isinstance(node, ast.Expr) and healcore.ending_call(node) == "use":
        return list(getattr(node.value, "args"))
    return []


def _alternatives(value: ast.expr) -> list[ast.expr]:
    if isinstance(value, ast.IfExp):
        return [*_alternatives(value.body), *_alternatives(value.orelse)]
    if isinstance(value, ast.BoolOp):
        return _alternatives(value.values[-1])
    return [value]


def _fallbacks(node: ast.AST) -> list[ast.expr]:
    """A constant inside an expression is part of a formula, unless it is there as a choice."""
    return _alternatives(node) if isinstance(node, ast.IfExp | ast.BoolOp) else []


def _defaults(call: ast.Call) -> Iterator[ast.expr]:
    position = _DEFAULTS.get(called_name(call))
    if position is not None:
        yield from call.args[position : position + 1]
    if called_name(call) == "nan_to_num" and not call.keywords:
        yield ast.Constant(0)
    for keyword in call.keywords:
        # The `default` of a serialiser is a function, such as `str`.
        if keyword.arg in _DEFAULT_KEYWORDS and not isinstance(keyword.value, ast.Name):
            yield keyword.value


def _starts_of_totals(tree: ast.Module, crash: Crash) -> list[ast.expr]:
    """The empty values of names that the heal goes on to fill from the data."""
    fillings: list[tuple[ast.expr, ast.expr]] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.AugAssign):
            fillings.append((node.target, node.value))
        elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Subscript):
            fillings.append((node.targets[0].value, node.value))
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            effect = container_effect(node)
            if effect.changes and effect.keeps:
                fillings += [(node.func.value, each) for each in node.args[-1:]]
    filled = {ast.unparse(place) for place, value in fillings if not _is_constant(value, crash)}
    return [
        node.value
        for node in ast.walk(tree)
        if isinstance(node, ast.Assign) and ast.unparse(node.value) in _EMPTY
        if ast.unparse(node.targets[0]) in filled
    ]


def _is_constant(value: ast.expr, crash: Crash) -> bool:
    variables = {name for frame in crash.stack if frame.number == 0 for name in frame.values}
    names = {node.id for node in ast.walk(value) if isinstance(node, ast.Name)}
    if names & variables:
        return False
    return all(hasattr(builtins, name) or name in _MAKERS for name in names)

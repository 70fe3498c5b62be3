"""Guesses that keep a value and change its form: convert it, wrap it or unwrap it."""

import ast
import re
from collections.abc import Iterator
from functools import partial
from itertools import permutations
from typing import NamedTuple

from heal_engine.healers.builtin import syntax
from heal_engine.healers.builtin.conversions import NUMBERS
from heal_engine.healers.builtin.drafts import (
    ASSUMES,
    KEEPS_DATA,
    LAST_RESORT,
    Draft,
    Repair,
    written,
)
from heal_engine.healers.builtin.lab import Trial
from heal_engine.healers.builtin.scene import Scene
from heal_engine.messages import Value


class Form(NamedTuple):
    """`{0}` stands for the operand."""

    template: str
    result: str  # for the reason
    cost: float  # 0 for a plain dict or array in the place of something like one
    hints: str = ""  # words that an error may use to ask for this form
    provided: str | None = None


ARRAY_MAKER = "asarray"  # the array API standard's, so any array library has it
_PER_DISTANCE, _UNASKED, _UNNAMED = 3, 8, 2
_SEQUENCE = "iterable len subscriptable sequence list iterate index"
_OF_TEXT = "str string bytes-like PathLike encode split strip lower upper startswith endswith"
_LIST = Form("list({0})", "a list", 1, f"{_SEQUENCE} append assignment sliceable reversible")
_TUPLE = Form("tuple({0})", "a tuple", 2, "tuple hashable unhashable")
# These get past most errors and mend few, so they come last, or never, unless the error asks.
_IN_A_LIST = Form("[{0}]", "a list of one item", 3, "iterable len subscriptable sequence list")
_IN_A_TUPLE = Form("({0},)", "a tuple of one item", 3, "tuple")
_TEXT = Form("str({0})", "text", 4, _OF_TEXT)
_SORTED = Form("sorted({0})", "a sorted list", 3, "sorted monotonic monotonically increasing")
_INT = Form(
    "int({0})", "a whole number", 1, "int integer integers index indices", "int({0}) == {0}"
)
_FLOAT = Form("float({0})", "a float", 3, "float real number")
_BY_KIND = {
    "str": (
        Form("{0}.encode()", "bytes", 2, "bytes bytes-like decode"),
        Form("{0}.strip()", "text without white space round it", 2, provided="{0}.strip()"),
        Form("{0}.strip().lower()", "lower case", 4, provided="{0}.strip()"),
        Form("{0}.strip().upper()", "upper case", 5, provided="{0}.strip()"),
        Form("int({0})", "a whole number", 2, "int integer integers"),
        Form("float({0})", "a number", 3, "float real number"),
        _IN_A_LIST,
    ),
    "bytes": (
        Form("{0}.decode()", "text", 1, "str string encode"),
        Form("{0}.decode('latin-1')", "text, a character for each byte", 5, "str string encode"),
        _IN_A_LIST,
    ),
    "bytearray": (Form("bytes({0})", "bytes", 1, "bytes hashable unhashable"),),
    "memoryview": (Form("bytes({0})", "bytes", 1, "bytes"),),
    "float": (
        _INT,
        _TEXT,
        _IN_A_LIST,
        Form("round({0})", "the nearest whole number", 9, "integer"),
    ),
    "int": (_FLOAT, _TEXT, _IN_A_LIST),
    "dict": (
        Form("list({0}.values())", "a list of its values", 8, _SEQUENCE),
        Form("{0}.items()", "its pairs", 4, "unpack"),
        Form("tuple({0}.items())", "a tuple of its pairs", 5, "hashable unhashable"),
    ),
    "set": (
        Form("sorted({0})", "a sorted list", 1, _SEQUENCE),
        Form("frozenset({0})", "a frozen set", 1, "unhashable"),
    ),
    "list": (
        Form("set({0})", "a set", 4, "set"),
        Form("dict({0})", "a dict", 4, "dict mapping items keys get"),
    ),
    "tuple": (Form("dict({0})", "a dict", 5, "dict mapping items keys get"),),
}
# The conventions of arrays, series and tensors.
_OF_ARRAYS = (
    Form("{0}.astype(float)", "floats", 2, "float float64 cast casting"),
    Form(
        "{0}.astype(int)",
        "whole numbers",
        3,
        "int int64 integer boolean",
        "({0}.astype(int) == {0}).all()",
    ),
    Form("{0}.astype(object)", "objects", 6, "object"),
    Form("{0}.item()", "its one item", 4, "scalar scalars hashable unhashable 0-d"),
    Form(
        "{0}.reshape(-1)",
        "one dimension",
        4,
        "1-dimensional 1D 1-D 1d dimension dimensions shape 0-d index",
    ),
    Form("{0}.squeeze()", "the dimensions that count", 5, "dimension dimensions shape"),
    Form(
        "{0}.reshape(-1, 1)",
        "one column",
        6,
        "2D 2-D 2-dimensional dimension dimensions",
        "{0}.ndim < 2",
    ),
    Form("{0}.copy()", "a copy", 4, "read-only writeable contiguous"),
    Form("{0}.any()", "whether any is true", 8, "ambiguous"),
)
_CONVERTER = re.compile(
    r"(to|as)_?(list|dict|array|numpy|tuple|str|string|bytes|posix|dense)|isoformat"
)
_TO_A_CLASS = re.compile(r"(?:to|as)_(\w{4,})")
_CONTENTS = ("value", "values", "data", "raw", "text", "content", "name", "path")
_MOST_HELD = 6


def repairs(scene: Scene) -> Iterator[Repair]:
    yield from _operators(scene)
    makers = _array_makers(scene) if scene.suspects else []
    for node, value, distance in scene.suspects:
        is_given = isinstance(node, ast.Constant) or ast.unparse(node) == "self"
        if not is_given and not _is_text_beside_a_number(scene, node):
            for form in _forms(scene, value, makers, _peers(scene, node)):
                # A second cast before the statement's own only hides what that one refuses.
                if not (".astype" in form.template and _is_cast(scene.parent(node))):
                    yield _repair(scene, node, value, form, _PER_DISTANCE * distance)


def together(scene: Scene) -> Iterator[Draft]:
    """Several variables have the same wrong type, so that to convert one is not enough."""
    statement, whole = scene.statement, scene.expression
    if statement is None or whole is None or scene.has_taken_items:
        return
    alike: dict[str, dict[str, Value]] = {}
    for node in ast.walk(statement):
        if isinstance(node, ast.Name) and node not in scene.loops and node.id != "self":
            if (value := scene.value(node)) and not value.is_callable and value.type != "module":
                alike.setdefault(value.type, {})[node.id] = value
    is_simple = scene.crash.statement.kind == "statement"
    again = ast.unparse(statement if is_simple else whole)
    for group in (each for each in alike.values() if len(each) > 1):
        value = next(iter(group.values()))
        for form in filter(partial(_is_asked_for, scene), _forms(scene, value, [], [])):
            each = [_repair(scene, ast.Name(name), value, form, 5) for name in group]
            checks = [f"assert {one.provided}" for one in each if one.provided]
            change = f"{', '.join(group)} = {', '.join(one.replacement for one in each)}"
            code = "\n".join([*checks, change])
            reason = f"Take each of `{', '.join(group)}` ({value.type}) as {form.result}."
            trial = Trial(f"{code}\n{again}")
            yield written(f"{code}\nretry()", reason, "derived", each[0].cost, trial)


def calls_again(scene: Scene) -> Iterator[Draft]:
    """The statement fails on what was made of a parameter, so start again with another form."""
    function = scene.restartable
    if function is None or function.decorator_list:
        return
    owner, passed = syntax.forwarded(function)
    if not owner and function.name not in scene.crash.global_names:
        return
    names, callee = list(filter(str.isidentifier, passed)), f"{owner}.{function.name}".lstrip(".")
    makers = _array_makers(scene)
    for place, (name, value) in enumerate(scene.survey_of(names[:4]).items()):
        for form in _forms(scene, value, makers, []):
            repair = _repair(scene, ast.Name(name), value, form, 12 + place)
            given = [repair.replacement if each == name else each for each in passed]
            code = f"return {callee}({', '.join(given)})"
            code = f"assert {repair.provided}\n{code}" if repair.provided else code
            reason = f"{repair.reason[:-1]}, and call `{function.name}` again."
            yield written(code, reason, "derived", repair.cost, Trial(code))


def _is_cast(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Attribute) and node.attr == "astype"


def _is_asked_for(scene: Scene, form: Form) -> bool:
    return any(map(scene.mentions, form.hints.split()))


def _repair(scene: Scene, node: ast.expr, value: Value, form: Form, extra: float) -> Repair:
    provided = form.provided
    is_asked = _is_asked_for(scene, form)
    is_named = any(map(scene.mentions, [*value.kinds, value.type]))
    cost = (
        KEEPS_DATA
        + form.cost
        + extra
        + (3 if form.cost == 0 else _UNASKED) * (not is_asked)
        + _UNNAMED * (not is_named)
    )
    cost += LAST_RESORT * (form in (_IN_A_LIST, _TEXT) and not is_asked)
    if node in scene.loops:  # the other items stay as they are
        provided = f"type({{0}}).__name__ == {value.kinds[0]!r}" if value.kinds else None
    return Repair(
        node,
        syntax.filled(form.template, node),
        f"Take `{ast.unparse(node)}` ({value.type}) as {form.result}.",
        provided=provided and syntax.filled(provided, node),
        cost=cost,
    )


def _forms(
    scene: Scene, value: Value, makers: list[str], peers: list[tuple[str, Value]]
) -> Iterator[Form]:
    kinds, members = set(value.kinds), set(value.attributes)
    if not kinds.isdisjoint({"type", "function"}):
        yield Form("{0}.__name__", "its name", 5, _OF_TEXT)
    if not kinds.isdisjoint({"NoneType", "bool", "type"}):  # these stand for no data
        return
    if value.is_iterator and not any(map(scene.mentions, value.kinds)):
        return  # it may be used up, and would pass for empty
    for kind in value.kinds:
        yield from _BY_KIND.get(kind, ())
    is_text = not kinds.isdisjoint({"str", "bytes"})
    is_array = {"dtype", "shape"} <= members or {"dtypes", "shape"} <= members
    is_collection = not is_text and (value.length is not None or value.is_iterator)
    if {"keys", "items"} <= members and not is_array:
        yield from [Form("dict({0})", "a dict", 0, "dict mapping")] * (value.type != "dict")
    elif is_collection:
        yield from (each for each in (_LIST, _TUPLE) if each.result != f"a {value.type}")
        yield from [_SORTED] * _is_asked_for(scene, _SORTED)
        if value.length == 1:
            yield Form("next(iter({0}))", "its one item", 4, "list tuple", "len({0}) == 1")
    if scene.raised("TypeError") and _is_asked_for(scene, _IN_A_TUPLE) and not is_collection:
        yield _IN_A_TUPLE
    if is_array:
        yield from _OF_ARRAYS
    for maker in makers if not is_text and value.kinds[:1] != ["ndarray"] else ():
        if is_collection or is_array or value.type in NUMBERS:
            yield Form(f"{maker}({{0}})", "an array", 0, "array shape dtype ndim size tuple")
    if value.is_callable and not value.parameters:
        yield Form("{0}()", "what it returns", 2, "method function")
    if value.type not in _BY_KIND:
        yield from _of_an_object(scene, value, is_collection)
    for source, peer in peers:
        if peer.type != value.type and peer.kinds[:1] != ["NoneType"] and peer.type != "str":
            yield Form(f"type({source})({{0}})", f"a {peer.type}", 4, " ".join(peer.kinds))
        if is_array and "dtype" in peer.attributes:
            yield Form(f"{{0}}.astype({source}.dtype)", f"the dtype of `{source}`", 4, "dtype cast")


def _of_an_object(scene: Scene, value: Value, is_collection: bool) -> Iterator[Form]:
    if not is_collection:
        yield from (_INT, _FLOAT, _TEXT, _IN_A_LIST)
    for name in value.attributes:
        if _CONVERTER.fullmatch(name):
            yield Form(f"{{0}}.{name}()", f"what `{name}()` makes of it", 3, name[2:].strip("_"))
        elif (made := _TO_A_CLASS.fullmatch(name)) and _is_class_at_hand(scene, made[1]):
            yield Form(f"{{0}}.{name}()", f"what `{name}()` makes of it", 5)
    contents = [name for name in value.attributes if name.lstrip("_") in _CONTENTS]
    others = value.held_attributes if len(value.held_attributes) <= _MOST_HELD else []
    for name in dict.fromkeys([*contents, *others]):
        if not name.startswith("__"):
            cost = 4 + 3 * (name not in contents) + name.startswith("_") + 3 * (name == "name")
            yield Form(f"{{0}}.{name}", f"its `{name}`", cost)


def _is_class_at_hand(scene: Scene, word: str) -> bool:
    """Whether a variable's class, or one that the error names, ends in this word."""
    shown = (re.match(r"<([\w.]+)", text) for text in scene.variables.values())
    names = [*(each[1] for each in shown if each), *re.findall(r"[A-Z]\w+", scene.crash.message)]
    return any(name.lower().endswith(word.replace("_", "")) for name in names)


def _peers(scene: Scene, node: ast.expr) -> list[tuple[str, Value]]:
    """What the operand is combined with, or stored into."""
    parent = scene.parent(node)
    others = syntax.parts_of(parent) if isinstance(parent, ast.BinOp | ast.Compare) else []
    others += scene.stored_in[:1] * (node is scene.expression)
    return [
        (syntax.spelt(other), value)
        for other in others
        if other is not node and (value := scene.value(other))
    ]


def _is_text_beside_a_number(scene: Scene, node: ast.expr) -> bool:
    """Text that is no number, like "n/a", must not turn a sum into a join or a repetition."""
    types = {value.type for _, value in _peers(scene, node)}
    types |= {value.type for value in [scene.value(node)] if value}
    return "str" in types and not types.isdisjoint(NUMBERS)


def _array_makers(scene: Scene) -> list[str]:
    return [each for each in scene.lab.holders(ARRAY_MAKER) if each.count(".") == 1][:1]


def _operators(scene: Scene) -> Iterator[Repair]:
    statement, whole, culprit = scene.statement, scene.expression, scene.culprit
    if isinstance(statement, ast.AugAssign) and whole is not None and culprit is None:
        reason = f"`{ast.unparse(statement.target)}` cannot change in place, so make a new value."
        yield Repair(whole, ast.unparse(whole), reason, lasting=False, cost=KEEPS_DATA)
    if isinstance(culprit, ast.BinOp) and isinstance(culprit.op, ast.Add | ast.BitOr):
        left, right = syntax.spelt(culprit.left), syntax.spelt(culprit.right)
        values = [scene.value(culprit.left), scene.value(culprit.right)]
        if all(value and "keys" in value.attributes for value in values):
            merged = f"{{**{left}, **{right}}}"
            yield Repair(
                culprit, merged, "Merge the two mappings.", lasting=False, cost=KEEPS_DATA + 3
            )
    if isinstance(culprit, ast.BinOp | ast.Compare) and scene.raised("TypeError"):
        yield from _time_zones(scene, syntax.parts_of(culprit))
    targets = getattr(statement, "targets", [None])
    if whole is not None and culprit is None and isinstance(targets[0], ast.Tuple | ast.List):
        yield from _unpackings(scene, whole, len(targets[0].elts))


def _time_zones(scene: Scene, operands: list[ast.expr]) -> Iterator[Repair]:
    times = [each for each in operands if (v := scene.value(each)) and "tzinfo" in v.attributes]
    for naive, aware in permutations(times, 2):
        source, other = syntax.spelt(naive), syntax.spelt(aware)
        zoned = f"{source}.replace(tzinfo={other}.tzinfo)"
        reason = f"`{source}` has no time zone, so give it that of `{other}`."
        yield Repair(
            naive, zoned, reason, "inventing", f"{source}.tzinfo is None", cost=KEEPS_DATA + 4
        )


def _unpackings(scene: Scene, whole: ast.expr, wanted: int) -> Iterator[Repair]:
    value, source = scene.value(whole), syntax.spelt(whole)
    if value is None or value.length is None:
        return
    is_split = isinstance(whole, ast.Call) and getattr(whole.func, "attr", "") == "split"
    if value.length < wanted:
        for place, filler in enumerate(["''", "None"] if is_split else ["None"]):
            padded = f"[*{source}, *[{filler}] * {wanted}][:{wanted}]"
            reason = f"There are too few values, so fill up with {filler}."
            yield Repair(whole, padded, reason, "inventing", lasting=False, cost=ASSUMES + place)
    elif value.length > wanted:
        if is_split and isinstance(whole, ast.Call) and len(whole.args) < 2:
            separator = ast.unparse(whole.args[0]) if whole.args else "None"
            limited = f"{ast.unparse(whole.func)}({separator}, {wanted - 1})"
            reason = "The last field has the separator in it."
            yield Repair(whole, limited, reason, lasting=False, cost=KEEPS_DATA)
        reason = f"There are too many values, so keep the first {wanted}."
        yield Repair(
            whole, f"[*{source}][:{wanted}]", reason, "dropping", lasting=False, cost=ASSUMES
        )

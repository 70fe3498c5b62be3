"""Conversions that can mean only one thing, such as a number that was written as text."""

import ast
import builtins
import copy
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from heal_engine.heal import Mark
from heal_engine.healers.builtin import syntax
from heal_engine.healers.builtin.drafts import Repair
from heal_engine.healers.builtin.scene import Scene
from heal_engine.messages import Value


class Conversion(NamedTuple):
    """`{0}` stands for the operand."""

    replacement: str
    reason: str
    provided: str | None = None
    mark: Mark = "derived"
    lasting: bool = True
    makes: str = ""  # a word in the error's message that asks for this type


NUMBERS = ("int", "float", "decimal.Decimal", "fractions.Fraction")
_CURRENCY = "$€£¥₹"
_PADDED, _A_CODE = re.compile(r"'0\d"), "With its leading zero, it may be a code to be joined."

# The first that works is taken, so the narrowest comes first.
_TO_NUMBER = (
    Conversion("int({0})", "is a whole number written as text", makes="int"),
    Conversion(
        "float({0})",
        "is a number written as text",
        # Neither "nan", nor a whole number with more digits than a float keeps.
        "{0}.strip()[-1:].isdigit() and ('.' in {0} or len({0}) < 16)",
        makes="number",
    ),
)
# Text that `int` or `float` rejected. "1,234" could be either of two numbers, so it is a guess.
_NUMBER_SPELLINGS = (
    Conversion(
        "{0}.replace(',', '.')",
        "has a decimal comma",
        "{0}.count(',') == 1 and '.' not in {0} and len({0}.strip().split(',')[1]) != 3",
    ),
    Conversion(
        "{0}.replace(',', '')",
        "has commas between its thousands",
        "({0}.count(',') > 1 or '.' in {0}.split(',')[-1]) "
        "and all(len(part) == 3 for part in {0}.strip().split('.')[0].split(',')[1:])",
    ),
    Conversion(f"{{0}}.strip().strip({_CURRENCY!r})", "has a currency sign"),
    Conversion(
        "{0}.strip().split('.')[0]",
        "is a whole number with a decimal point",
        "not {0}.strip().split('.', 1)[1].strip('0')",
    ),
    Conversion(
        "{0}.replace(',', '')",
        "may have a comma between its thousands, or a decimal comma",
        mark="inventing",
    ),
    Conversion("'0'", "is not a number, so count it as zero", mark="inventing"),
)
_BY_TYPE = {
    "str": (
        Conversion("{0}.encode()", "is text where bytes are needed", lasting=False, makes="bytes"),
    ),
    "bytes": (Conversion("{0}.decode()", "is bytes where text is needed", makes="str"),),
    "float": (
        Conversion(
            "int({0})", "is a whole number held as a float", "{0}.is_integer()", makes="int"
        ),
    ),
    "list": (
        Conversion(
            "tuple({0})", "is a list where a tuple is needed", lasting=False, makes="hashable"
        ),
        Conversion(
            "[float(each) if isinstance(each, str) else each for each in {0}]",
            "holds numbers written as text",
            "any(isinstance(each, (int, float)) for each in {0}) and all("
            "each.strip()[-1:].isdigit() for each in {0} if isinstance(each, str))",
            lasting=False,
        ),
        Conversion(
            "[str(each) for each in {0}]",
            "holds items that are not text",
            "None not in {0}",
            lasting=False,
        ),
    ),
    "tuple": (Conversion("list({0})", "is a tuple where a list is needed", makes="list"),),
    **{
        view: (
            Conversion(
                "list({0})", "is a view where a list is needed", lasting=False, makes="list"
            ),
        )
        for view in ("dict_keys", "dict_values", "dict_items", "range")
    },
}
_TO_TEXT = Conversion("str({0})", "is not text, and text is needed", lasting=False, makes="str")


def repairs(scene: Scene) -> Iterator[Repair]:
    culprit = scene.culprit
    if isinstance(culprit, ast.Call) and scene.raised("ValueError"):
        if ast.unparse(culprit.func) in ("int", "float") and len(culprit.args) == 1:
            yield from (_repair(culprit.args[0], each) for each in _NUMBER_SPELLINGS)
    elif culprit is not None and scene.raised("ZeroDivisionError"):
        if isinstance(culprit, ast.BinOp):
            reason = "The divisor is zero, so take the result as zero."
            yield Repair(culprit, "0", reason, "inventing", lasting=False)
    elif scene.expression is not None and scene.raised("TypeError", "AttributeError"):
        yield from _retypings(scene, culprit or scene.expression)


def _retypings(scene: Scene, failed: ast.expr) -> Iterator[Repair]:
    operands = syntax.operands_of(failed) or [failed]
    values = [(node, value) for node in operands if (value := scene.value(node))]
    has_number = any(value.type in NUMBERS for _, value in values)
    # `label + count` could be a sum or a caption: a string literal beside it says which.
    is_caption = any(
        isinstance(node, ast.Constant | ast.JoinedStr) and value.type == "str"
        for node, value in values
    )
    has_numeric_text = any(_is_numeric_text(value) for _, value in values)
    # What a function wants cannot be told from its working, only from what its error asks for.
    is_plain = scene.culprit is not None and not scene.is_raised_deeper
    for node, value in values:
        if isinstance(node, ast.Constant):
            continue
        conversions = list(_BY_TYPE.get(value.type, ()))
        decimals = [other for other, each in values if each.type == "decimal.Decimal"]
        if value.type == "str":
            exact = [_like(other, "{0}", "is a number written as text") for other in decimals]
            conversions[:0] = exact or _TO_NUMBER
            if _is_arithmetic(node) or _was_computed(scene, node):
                yield from _recomputed(scene, node, exact or _TO_NUMBER) if is_plain else ()
                conversions = list(_BY_TYPE["str"])
        elif value.type == "float" and decimals:
            conversions[:0] = [_like(decimals[0], "str({0})", "is a float beside a Decimal")]
        elif value.type in NUMBERS or value.type.startswith("pathlib."):
            # Text that should have been a number, like "n/a", must not turn a sum into a join.
            is_arithmetic = isinstance(failed, ast.BinOp | ast.Compare) and has_number
            wants_text = "str" in scene.crash.message or scene.raised("AttributeError")
            wants_text |= value.type not in NUMBERS
            if is_caption or (wants_text and not (is_arithmetic or has_numeric_text)):
                conversions.append(_TO_TEXT)
        is_named = value.type.rpartition(".")[2] in scene.crash.message
        for conversion in conversions:
            is_asked_for = is_named and conversion.makes and conversion.makes in scene.crash.message
            if (is_plain or is_asked_for) and not (conversion in _TO_NUMBER and is_caption):
                repair = _for_its_type(scene, _repair(node, conversion))
                is_padded = conversion in _TO_NUMBER and _PADDED.match(value.text)
                may_be_joined = isinstance(getattr(failed, "op", None), ast.Add)
                yield replace(repair, doubt=_A_CODE if is_padded and may_be_joined else None)


def _for_its_type(scene: Scene, repair: Repair) -> Repair:
    """Crashes match by their operands' types. A call's result, or a loop's item, may have any."""
    source, value = ast.unparse(repair.node), scene.value(repair.node)
    known = {each.expression for each in scene.crash.operands if each.value.state == "known"}
    if value is None or (source in known and repair.node not in scene.loops):
        return repair
    if value.type in ("int", "float") and repair.replacement.startswith("str("):
        test = f"isinstance({source}, (int, float))"
    elif value.type in vars(builtins):
        test = f"isinstance({source}, {value.type})"
    else:
        test = f"type({source}).__name__ == {value.kinds[0]!r}"
    return replace(repair, provided=" and ".join(filter(None, [test, repair.provided])))


def _is_arithmetic(node: ast.AST) -> bool:
    """With text in it, `price * 2` repeats digits and `a + b` joins them. `"-" + a` is meant to."""
    if not isinstance(node, ast.BinOp) or not isinstance(node.op, ast.Add | ast.Mult):
        return False
    texts = (each for each in (node.left, node.right) if isinstance(each, ast.Constant))
    return not any(isinstance(each.value, str) for each in texts)


def _was_computed(scene: Scene, node: ast.expr) -> bool:
    """Whether the code round the statement makes this variable by such arithmetic."""
    if not isinstance(node, ast.Name | ast.Attribute | ast.Subscript):
        return False
    name = ast.unparse(node)
    for each in scene.context:
        if isinstance(each, ast.Assign | ast.AnnAssign) and each.value:
            targets = each.targets if isinstance(each, ast.Assign) else [each.target]
            if name in map(ast.unparse, targets) and _is_arithmetic(each.value):
                return True
    return False


def _recomputed(scene: Scene, node: ast.expr, numbers: Sequence[Conversion]) -> Iterator[Repair]:
    """Convert the text before the arithmetic. If that is over, the number is only a guess."""
    if not _is_arithmetic(node):
        reason = "may be digits that were repeated or joined as text"
        yield from (
            _repair(node, each._replace(reason=reason, mark="inventing")) for each in numbers
        )
        return
    texts = _texts_in(scene, node)
    for conversion in numbers if texts else ():
        if len(texts) == 1:
            yield _for_its_type(scene, _repair(texts[0], conversion))
            continue
        parts = [_for_its_type(scene, _repair(each, conversion)) for each in texts]
        new = {id(part.node): syntax.expression(part.replacement) for part in parts}
        provided = " and ".join(part.provided for part in parts if part.provided)
        reason = " ".join(part.reason for part in parts)
        whole = ast.unparse(copy.deepcopy(node, new))
        yield Repair(node, whole, reason, provided=provided or None, lasting=False)


def _texts_in(scene: Scene, node: ast.expr) -> list[ast.expr]:
    if _is_arithmetic(node):
        return [text for part in syntax.parts_of(node) for text in _texts_in(scene, part)]
    value = scene.value(node)
    return [node] if value and value.type == "str" else []


def _is_numeric_text(value: Value) -> bool:
    try:
        float(value.text[1:-1])
    except ValueError:
        return False
    return value.type == "str"


def _like(other: ast.expr, argument: str, reason: str) -> Conversion:
    return Conversion(f"type({ast.unparse(other)})({argument})", reason)


def _repair(node: ast.expr, conversion: Conversion) -> Repair:
    return Repair(
        node,
        syntax.filled(conversion.replacement, node),
        f"`{ast.unparse(node)}` {conversion.reason}.",
        conversion.mark,
        conversion.provided and syntax.filled(conversion.provided, node),
        conversion.lasting,
    )

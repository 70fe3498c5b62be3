"""The empty case: a value is None, empty or not there, and the statement did not expect that."""

import ast
from collections.abc import Iterator

from heal_engine.heal import marked
from heal_engine.healers.builtin import syntax
from heal_engine.healers.builtin.drafts import (
    ASSUMES,
    INVENTS,
    KEEPS_DATA,
    Draft,
    Repair,
    is_healcore,
    written,
)
from heal_engine.healers.builtin.scene import Scene, is_absent

_EMPTIES = ("''", "[]", "{}", "0", "()", "False")
_MADE_FOR = {"append": "[]", "extend": "[]", "add": "set()", "update": "{}", "setdefault": "{}"}
_CONDITIONAL = (ast.If, ast.While, ast.IfExp, ast.Assert)


def repairs(scene: Scene) -> Iterator[Repair | Draft]:
    for suspect, value, distance in scene.suspects:
        if value.type == "NoneType" and not isinstance(suspect, ast.Constant):
            yield from _for_none(scene, suspect, distance)
    yield from _new_collections(scene)
    node: ast.AST | None = scene.culprit or scene.expression
    for height in range(4):
        if not isinstance(node, ast.expr) or isinstance(node, ast.Lambda):
            break
        if _is_a_condition(scene, node):
            reason = f"`{ast.unparse(node)}` cannot be told, so take it as "
            for answer, cost in (("False", ASSUMES - 2), ("True", ASSUMES + 3)):
                yield _made_up(scene, node, answer, f"{reason}{answer}.", cost)
            break
        yield from _results(scene, node, height)
        choice = scene.parent(node)
        if isinstance(choice, ast.IfExp) and choice not in scene.loops:
            other = ast.unparse(choice.body if node is choice.orelse else choice.orelse)
            reason = "Take the value of the other branch."
            yield Repair(choice, other, reason, "dropping", lasting=False, cost=ASSUMES)
        node = choice
        while node is not None and not syntax.stands_alone(node, scene.parent(node)):
            node = scene.parent(node)


def _new_collections(scene: Scene) -> Iterator[Draft]:
    """The statement adds to a collection that nobody has made yet."""
    node = scene.culprit
    if not isinstance(node, ast.Attribute | ast.Subscript) or node in scene.loops:
        return
    user = scene.parent(node)
    empty = "{}" if node in scene.stored_in else _MADE_FOR.get(getattr(user, "attr", ""))
    if empty and scene.raised("KeyError", "AttributeError"):
        code, reason = f"{ast.unparse(node)} = {empty}\nretry()", "Start an empty collection."
        yield written(code, reason, "inventing", ASSUMES - 2)


def _made_up(scene: Scene, node: ast.expr, value: str, reason: str, cost: float) -> Repair:
    if node in scene.loops:
        return Repair(node, value, reason, "inventing", _is_the_bad_item(scene), False, cost=cost)
    return Repair(node, value, reason, "inventing", lasting=False, cost=cost)


def _is_the_bad_item(scene: Scene) -> str:
    """A test that tells the item that fails from the others, if it is plainly absent or empty."""
    for node, value, _ in scene.suspects:
        if node in scene.loops and is_absent(value):
            return (
                f"{syntax.spelt(node)} is None"
                if value.length is None
                else f"not {syntax.spelt(node)}"
            )
    culprit = scene.culprit
    if isinstance(culprit, ast.Attribute):
        return f"not hasattr({ast.unparse(culprit.value)}, {culprit.attr!r})"
    if isinstance(culprit, ast.Subscript):
        return f"{syntax.spelt(culprit.slice)} not in {syntax.spelt(culprit.value)}"
    return "False"


def _is_a_condition(scene: Scene, node: ast.expr) -> bool:
    parent = scene.parent(node)
    if isinstance(parent, ast.UnaryOp) and isinstance(parent.op, ast.Not):
        return True
    if isinstance(parent, ast.BoolOp) and _is_a_condition(scene, parent):
        return True
    is_test = isinstance(parent, _CONDITIONAL) and parent.test is node
    is_filter = isinstance(parent, ast.comprehension) and node in parent.ifs
    return is_test or is_filter or isinstance(node, ast.Compare)


def _for_none(scene: Scene, node: ast.expr, distance: int) -> Iterator[Repair]:
    source = ast.unparse(node)
    provided = f"{syntax.spelt(node)} is None" if node in scene.loops else None
    for place, empty in enumerate([*_default_of(scene, source), *_EMPTIES[:4]]):
        reason = f"`{source}` is None, so take it as `{empty}`."
        # As a number, a missing value changes totals. As text or a collection it adds nothing.
        cost = (INVENTS if empty == "0" else ASSUMES + place / 4) + 3 * distance
        yield Repair(node, empty, reason, "inventing", provided, lasting=False, cost=cost)


def _default_of(scene: Scene, name: str) -> list[str]:
    signature = scene.function.args if scene.function else None
    if signature is None:
        return []
    pairs = [
        *zip(reversed(signature.args), reversed(signature.defaults), strict=False),
        *zip(signature.kwonlyargs, signature.kw_defaults, strict=True),
    ]
    found = [ast.unparse(default) for each, default in pairs if each.arg == name and default]
    return [each for each in found if each != "None"]


def _results(scene: Scene, node: ast.expr, height: int) -> Iterator[Repair]:
    """What a part that fails may stand for."""
    parent, source = scene.parent(node), ast.unparse(node)
    if isinstance(parent, ast.Expr) or getattr(parent, "func", None) is node:
        return  # nothing takes its value
    if node is scene.expression and isinstance(scene.statement, ast.AugAssign):
        return  # that would wipe out the total so far
    has_none = any(v.type == "NoneType" and not distance for _, v, distance in scene.suspects)
    is_lookup = scene.raised("LookupError", "AttributeError", "StopIteration") or has_none
    base = (ASSUMES + 1 if is_lookup and not scene.is_raised_deeper else INVENTS) + height
    for place, empty in enumerate(["None", *_EMPTIES]):
        reason = f"`{source}` has no value, so take it as `{empty}`."
        yield _made_up(scene, node, empty, reason, base + (place > 0) * 5 + place / 4)
    if node not in scene.loops and not scene.raised("ZeroDivisionError"):
        yield from _as_it_is(scene, node, height)
    if isinstance(node, ast.Subscript) and scene.raised("KeyError") and not height:
        yield from _untranslated(scene, node)
    if isinstance(node, ast.Subscript) and scene.raised("IndexError") and not height:
        reason = "The index is past the end, so take the last item."
        yield _made_up(scene, node, f"{syntax.spelt(node.value)}[-1]", reason, INVENTS + 4)


def _untranslated(scene: Scene, node: ast.Subscript) -> Iterator[Repair]:
    """In a table from text to text, a word that is not listed often stands for itself."""
    key, table = scene.value(node.slice), scene.value(node.value)
    if key and key.type == "str" and table and table.keys and node not in scene.loops:
        if not isinstance(node.slice, ast.Constant):
            source = ast.unparse(node.slice)
            is_text = f"all(isinstance(each, str) for each in {syntax.spelt(node.value)}.values())"
            reason = f"`{source}` is not in the table, so let it stand for itself."
            yield Repair(node, source, reason, "inventing", is_text, False, cost=ASSUMES + 1.5)


def _as_it_is(scene: Scene, node: ast.expr, height: int) -> Iterator[Repair]:
    """A step that cannot be taken is often one that the value does not need."""
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        operands = [node.func.value, *node.args[:1]]
    else:
        operands = syntax.operands_of(node)[: 2 if isinstance(node, ast.BinOp) else 1]
    for place, operand in enumerate(operands):
        value = scene.value(operand)
        if (
            value
            and not value.is_callable
            and value.type != "module"
            and ast.unparse(operand) != "self"
        ):
            reason = f"Leave `{ast.unparse(operand)}` as it is."
            # A method that the value lacks tends to make what it is already, as `decode` does text.
            is_lacking = (
                scene.raised("AttributeError") and getattr(node, "func", 0) is scene.culprit
            )
            cost = (
                ASSUMES + (2 if is_absent(value) else -2 if is_lacking else 4) + height + 4 * place
            )
            yield Repair(node, ast.unparse(operand), reason, "dropping", lasting=False, cost=cost)


def unbound(scene: Scene) -> Iterator[Draft]:
    """A variable that no branch has set gets what another branch or a caller gives it."""
    node = scene.culprit
    if not (isinstance(node, ast.Name) and scene.raised("NameError")):
        return
    name, outermost = node.id, scene.ancestry[-1:]
    assignments = [
        ast.unparse(each.value)
        for tree in outermost
        for each in syntax.in_same_scope(tree)
        if isinstance(each, ast.Assign) and name in map(ast.unparse, each.targets)
    ]
    values = [(each, "as another branch does", KEEPS_DATA + 8) for each in assignments]
    values += [
        (literal, f"as it is now in `{frame.function}`", ASSUMES - 1)
        for frame in scene.crash.stack
        if frame.number > 0 and (literal := syntax.literal(frame.values.get(name)))
    ]
    values += [(each, "for want of a value", ASSUMES) for each in ("None", "False", *_EMPTIES[:4])]
    for place, (value, why, cost) in enumerate(values):
        if is_healcore(code := f"{name} = {value}\nretry()"):
            yield written(code, f"Set `{name}` {why}.", marked(code, scene.crash), cost + place / 4)

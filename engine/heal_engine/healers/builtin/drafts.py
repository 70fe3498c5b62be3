"""Turn a repair of one part of the statement into a heal, and a trial of it."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, replace

from heal_engine.heal import Heal, Mark
from heal_engine.healers.builtin import syntax
from heal_engine.healers.builtin.lab import Trial
from heal_engine.healers.builtin.scene import Scene
from heal_guard import healcore

NAME = "builtin"

# The search tries the cheapest first. Each family counts up from one of these.
SURE = 0  # the value can mean only one thing
KEEPS_DATA = 10
ASSUMES = 26  # takes the usual meaning of an absent or empty value
DROPS = 30
INVENTS = 34
LAST_RESORT = 46


@dataclass(frozen=True)
class Repair:
    """Use `replacement`, Python source, in the place of `node`."""

    node: ast.expr
    replacement: str
    reason: str
    mark: Mark = "derived"
    # Must hold for the repair to lose nothing. It stays in the heal, which may meet other values.
    provided: str | None = None
    # Whether the operand itself is wrong, so that later statements should see the repair too.
    lasting: bool = True
    before: str | None = None  # statements that `replacement` needs
    cost: float = SURE
    doubt: str | None = None  # why it is a guess, though it ranks with the sure ones


@dataclass(frozen=True)
class Draft:
    heal: Heal
    cost: float
    trial: Trial | None = None
    is_its_value: bool = False  # all that it does is to hand on the value that its trial gives
    rival: object = None  # of the drafts that share this, only the best that works is offered
    doubt: str | None = None


def written(
    code: str,
    reason: str,
    mark: Mark,
    cost: float,
    trial: Trial | None = None,
    is_guess: bool = True,
) -> Draft:
    """A heal that a family has spelt out by itself."""
    return Draft(_heal(code, reason, mark, is_guess), cost, trial)


def _heal(code: str, reason: str, mark: Mark, is_guess: bool) -> Heal:
    reason = f"A guess: {reason[0].lower()}{reason[1:]}" if is_guess else reason
    return Heal(code, reason, mark, NAME, is_guess)


def doubted(heal: Heal, doubt: str) -> Heal:
    return _heal(heal.code, f"{heal.reason} {doubt}", heal.mark, True)


def drafted(scene: Scene, repair: Repair) -> Iterator[Draft]:
    if scene.has_taken_items:
        reason = f"{repair.reason} Items that the statement has already taken are lost."
        repair = replace(repair, reason=reason, mark="dropping", cost=max(repair.cost, DROPS + 2))
    node, is_guess = repair.node, repair.cost != SURE
    replacement = syntax.expression(repair.replacement)
    lines = [repair.before, repair.provided and f"assert {repair.provided}"]
    if node in scene.loops and repair.provided:  # it speaks of one item among many
        replacement, lines = (
            ast.IfExp(syntax.expression(repair.provided), replacement, node),
            lines[:1],
        )
    rewritten = _rewritten(scene, node, replacement)
    trial = _trial(scene, repair, replacement, [each for each in lines if each])
    forms = [rewritten] if rewritten else []
    if repair.lasting and _is_assignable(scene, node):
        assigned = f"{ast.unparse(node)} = {repair.replacement}\nretry()"
        # A guess does not reach into an object that others share, unless nothing else works.
        forms.insert(len(forms) if is_guess and not isinstance(node, ast.Name) else 0, assigned)
    base = repair.cost + (DROPS + 0.5 if repair.mark == "inventing" and not is_guess else 0)
    for place, form in enumerate(forms):
        code = "\n".join(filter(None, [*lines, form]))
        heal = _heal(code, repair.reason, repair.mark, is_guess)
        rival = (id(node), repair.replacement if is_guess else repair.mark, bool(repair.doubt))
        is_its_value = is_guess and form is rewritten and _hands_on_a_value(scene)
        yield Draft(heal, base + 3 * place, trial, is_its_value, rival, repair.doubt)


def _hands_on_a_value(scene: Scene) -> bool:
    targets = getattr(scene.statement, "targets", [None])
    return isinstance(scene.statement, ast.Return | ast.If) or isinstance(targets[0], ast.Name)


def _trial(scene: Scene, repair: Repair, replacement: ast.expr, lines: list[str]) -> Trial | None:
    """A sure repair need only mend the part that fails. A guess must get the statement through."""
    node, statement, culprit = repair.node, scene.statement, scene.culprit
    is_partial = repair.cost == SURE and culprit is not None and culprit not in scene.loops
    whole = culprit if is_partial and culprit else scene.expression
    if whole is None or statement is None:
        return None
    value = ast.unparse(syntax.replaced(whole, node, replacement))
    if not is_partial and isinstance(statement, ast.If | ast.While | ast.For):
        value = f"{'iter' if isinstance(statement, ast.For) else 'bool'}({value})"
    plain = value if not repair.provided else f"({value}) if {repair.provided} else 1 // 0"
    body = f"return {value}"
    if not is_partial and isinstance(statement, ast.Assign | ast.AugAssign | ast.Delete):
        if not isinstance(getattr(statement, "targets", [None])[0], ast.Name):
            body = _rewritten(scene, node, replacement) or body
    return Trial("\n".join([*lines, body]), None if repair.before else plain)


def _rewritten(scene: Scene, node: ast.expr, replacement: ast.expr) -> str | None:
    """The statement itself, with the repair in it, if HealCore can say that."""
    statement, whole = scene.statement, scene.expression
    if statement is None:
        return None
    if isinstance(statement, ast.AugAssign) and node is whole:
        code = f"{ast.unparse(statement.target)} = {ast.unparse(replacement)}"
    elif isinstance(statement, ast.AugAssign) and node is statement.target:
        if isinstance(replacement, ast.Name | ast.Attribute | ast.Subscript):
            code = ast.unparse(syntax.replaced(statement, node, replacement))
        else:
            total = ast.BinOp(replacement, statement.op, statement.value)
            code = f"{ast.unparse(node)} = {ast.unparse(total)}"
    elif scene.crash.statement.kind == "statement":
        if node in scene.stored_in and getattr(scene.parent(node), "value", None) is node:
            return None  # it would store into a temporary copy
        code = ast.unparse(syntax.replaced(statement, node, replacement))
    elif scene.crash.allows("use") and whole is not None:
        code = f"use({ast.unparse(syntax.replaced(whole, node, replacement))})"
    else:
        return None
    return code if is_healcore(code) else None


def is_healcore(code: str) -> bool:
    return all(violation.code in ("ending", "import") for violation in healcore.check(code))


def _is_assignable(scene: Scene, node: ast.expr) -> bool:
    if node in scene.loops:
        return False
    owner = scene.value(node.value) if isinstance(node, ast.Subscript | ast.Attribute) else None
    if isinstance(node, ast.Subscript):
        is_slice = isinstance(node.slice, ast.Slice)
        return owner is not None and not is_slice and not {"dict", "list"}.isdisjoint(owner.kinds)
    if isinstance(node, ast.Attribute):
        return owner is not None and node.attr in owner.held_attributes  # so not a property
    return isinstance(node, ast.Name) and node.id not in ("self", "cls")

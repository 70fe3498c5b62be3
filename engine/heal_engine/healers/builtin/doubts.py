"""What makes a guess of a heal that can mean only one thing: work done twice, or left half done."""

import ast
import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import TypeGuard

from heal_engine.healers.builtin import syntax
from heal_engine.healers.builtin.scene import Scene
from heal_engine.messages import Crash

_LARGEST_RECORD = 100  # an item with more items than this is a batch
# A call that is a statement is made for its effect, unless it only checks or reports.
_HARMLESS = re.compile(
    r"check|valid|assert|verif|ensure|raise|require|expect|sleep|progress|tqdm|bar\b|stderr"
    r"|\bp?print\b|\b_?log(ger|ging)?\b|\b(debug|info|warn|warning|error)\b",
    re.IGNORECASE,
)
_CONTAINERS = (ast.List, ast.Dict, ast.Set, ast.ListComp, ast.DictComp, ast.SetComp)
_AWAITED = ("release", "task_done")  # by a later turn, or by another thread


def about_running_again(scene: Scene) -> str | None:
    changed = scene.repeats.changed
    return changed and f"It repeats what the statement has already done with `{changed}`."


def about_skipping(scene: Scene) -> str | None:
    if added := scene.repeats.added:
        return f"What the statement has already done with `{added}` stays."
    if scene.repeats.is_partial and (doubt := next(_left_half_done(scene.crash), None)):
        return doubt
    loop = next((each for each in scene.ancestry[1:] if _holds(each, scene.ancestry)), None)
    if loop is None:
        return None
    before, after = _turn(scene.ancestry[: scene.ancestry.index(loop) + 1])
    made = (each for each in (loop.target, *before) if not isinstance(each, ast.AugAssign))
    own = {name for each in made for name in _names(each, ast.Store)}
    for statement in before:
        if _keeps_something(statement, own):
            return f"`{ast.unparse(statement)}` has run for it, so it is left half done."
    for call in (node for each in after for node in ast.walk(each) if isinstance(node, ast.Call)):
        if getattr(call.func, "attr", "") in _AWAITED:
            return f"That skips `{ast.unparse(call)}`, so the program may wait for ever."
    names = [loop.target.id] if isinstance(loop.target, ast.Name) else []
    for value in scene.survey_of(names).values():
        is_one_thing = not {"str", "bytes", "dict"}.isdisjoint(value.kinds)
        if (value.length or 0) > _LARGEST_RECORD and not is_one_thing:
            return f"All of the {value.length:,} items in it are lost."
    return None


def _left_half_done(crash: Crash) -> Iterator[str]:
    """No copy can see what a function has done to the outside, so its source has to tell."""
    from heal_engine.context.sources import Sources  # loads astroid

    sources = Sources(crash, redact=str)  # none of the text is shown
    parsed = cache(syntax.module)
    for frame in (each for each in crash.stack if each.number < 0 and each.in_scope):
        file = sources.open(frame.path)
        ancestry = syntax.ancestry_in_function(parsed(file.text), frame.line) if file else []
        for line in _lines_with_effects(ancestry) if ancestry else ():
            yield f"`{frame.function}` has run its line {line}, so it is left half done."


def _lines_with_effects(ancestry: list[ast.AST]) -> Iterator[int]:
    """Where the function has handed its data to anything but a container that it made."""
    before, function = _turn(ancestry)[0], ancestry[-1]
    parameters = {each.arg for each in ast.walk(function) if isinstance(each, ast.arg)}
    data = parameters | _names(function, ast.Store)
    own = {name for each in filter(_makes_a_container, before) for name in _names(each, ast.Store)}
    for call in filter(None, map(_call_for_effect, before)):
        has_data = any(data & _names(each) for each in (*call.args, *call.keywords))
        if has_data and syntax.root_of(call.func) not in own:
            yield call.lineno


def _makes_a_container(statement: ast.stmt) -> bool:
    value = statement.value if isinstance(statement, ast.Assign | ast.AnnAssign) else None
    if isinstance(value, ast.Call):
        return ast.unparse(value.func) in ("list", "dict", "set")
    return isinstance(value, _CONTAINERS)


def _call_for_effect(statement: ast.stmt) -> ast.Call | None:
    value = statement.value if isinstance(statement, ast.Expr) else None
    call = value.value if isinstance(value, ast.Await) else value
    if isinstance(call, ast.Call) and not _HARMLESS.search(ast.unparse(call.func)):
        return call
    return None


def _holds(node: ast.AST, ancestry: list[ast.AST]) -> TypeGuard[ast.For | ast.AsyncFor]:
    return isinstance(node, ast.For | ast.AsyncFor) and any(each in ancestry for each in node.body)


def _turn(ancestry: list[ast.AST]) -> tuple[list[ast.stmt], list[ast.stmt]]:
    """The simple statements of this turn that may have run, and those that a skip leaves out."""
    before: list[ast.stmt] = []
    after: list[ast.stmt] = []
    for inner, outer in pairwise(ancestry):
        for block in (getattr(outer, name, []) for name in ("body", "orelse", "finalbody")):
            if inner in block:
                before[:0] = _simple(block[: block.index(inner)])
                after += _simple(block[block.index(inner) + 1 :])
    return before, after


def _simple(block: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Less those in a branch that ends the turn, and so did not run."""
    for statement in block:
        if not hasattr(statement, "body"):
            yield statement
        elif not isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            for arm in (statement.body, getattr(statement, "orelse", [])):
                if arm and not isinstance(
                    arm[-1], ast.Continue | ast.Break | ast.Return | ast.Raise
                ):
                    yield from _simple(arm)


def _keeps_something(statement: ast.stmt, own: set[str]) -> bool:
    """Whether it puts the turn's data where the turn's own variables do not hold it."""
    if own.isdisjoint(_names(statement)):
        return False
    if call := _call_for_effect(statement):
        return syntax.root_of(call.func) not in own
    if isinstance(statement, ast.Expr):
        return isinstance(statement.value, ast.Yield | ast.YieldFrom)
    targets = getattr(statement, "targets", [getattr(statement, "target", None)])
    return any(each and (root := syntax.root_of(each)) and root not in own for each in targets)


def _names(node: ast.AST, context: type[ast.AST] = ast.AST) -> set[str]:
    found = (each for each in ast.walk(node) if isinstance(each, ast.Name))
    return {each.id for each in found if isinstance(each.ctx, context)}

"""Go another way: as the program does elsewhere, past the statement, or out of the function."""

import ast
import re
from collections.abc import Iterator
from itertools import pairwise

from heal_engine.heal import marked
from heal_engine.healers.builtin import syntax
from heal_engine.healers.builtin.drafts import (
    ASSUMES,
    DROPS,
    INVENTS,
    KEEPS_DATA,
    LAST_RESORT,
    Draft,
    Repair,
    is_healcore,
    written,
)
from heal_engine.healers.builtin.lab import Trial
from heal_engine.healers.builtin.scene import Scene, is_absent
from heal_runtime.secrets.redaction import REDACTED

# These are no fault of the current item. Skipping it would go on to skip all the others.
_NOT_THE_ITEM = (
    "NameError ImportError MemoryError RecursionError SyntaxError SystemError OSError".split()
)
_STILL_THE_ITEM = ("FileNotFoundError", "IsADirectoryError", "UnboundLocalError")
RETRY = "retry()"
_COMPARISON = re.compile(r"__(eq|ne|lt|le|gt|ge)__")
_ARITHMETIC = re.compile(
    r"__(r?(add|sub|mul|matmul|truediv|floordiv|mod|pow|and|or|xor)|array_(ufunc|function))__"
)
_SHOWN_EMPTY = re.compile(r"(\[\]|\(\)|\{\}|b?''|\w+\(\))$|<\w+ shape=\(0,")
_LONGEST_BRANCH = 12  # lines
_MOST_RETURNS = 6


def runs_again(scene: Scene, suggestion: Repair | Draft) -> bool:
    """Whether it makes the failed call once more, and so gives up none of a loop inside it."""
    call = scene.culprit
    if isinstance(suggestion, Draft) or call is None:
        return False
    is_argument = suggestion.node is not call and suggestion.node in ast.walk(call)
    return is_argument or suggestion.replacement.startswith(
        ast.unparse(getattr(call, "func", call))
    )


def skips(scene: Scene) -> Iterator[Draft]:
    crash, statement, loop = scene.crash, scene.statement, scene.crash.statement.loop
    is_systemic = scene.raised(*_NOT_THE_ITEM) and not scene.raised(*_STILL_THE_ITEM)
    # Skipping in a `while` may skip its progress too.
    if loop is not None and loop.kind == "for" and not is_systemic and crash.allows("continue"):
        reason = f"Skip this item of the loop at line {loop.line}."
        yield written("continue", reason, "dropping", DROPS, is_guess=False)
    if crash.statement.phase in ("next", "target") or crash.statement.kind == "while":
        return
    if isinstance(statement, ast.Raise | ast.Assert):
        reason, cost = "Go on in spite of the program's own check.", DROPS - 1
    elif isinstance(statement, ast.Return):
        if not _has_a_sequel(scene):
            return
        reason, cost = "Go on to what the function does when it does not return here.", ASSUMES
    elif isinstance(statement, ast.Expr | ast.Delete | ast.For) or scene.stored_in:
        reason, cost = "Go on without this statement.", DROPS - 1
    else:
        reason, cost = "Go on without this statement, and keep the old values.", DROPS + 1
    # With nothing to work on, there is nothing to do.
    yield written(
        "pass", reason, "dropping", cost - 4 * (scene.lacks_a_value and cost == DROPS - 1)
    )


def _has_a_sequel(scene: Scene) -> bool:
    """Whether a statement follows the failed one, in its own block or in one round it."""
    return any(
        inner in getattr(outer, block, [])[:-1]
        for inner, outer in pairwise(scene.ancestry)
        for block in ("body", "orelse")
    )


def fallbacks(scene: Scene) -> Iterator[Draft]:
    """What the program does about another error here, or in the other arm of a branch."""
    is_in_a_loop = False
    for height, (inner, outer) in enumerate(pairwise(scene.ancestry)):
        is_in_a_loop |= isinstance(outer, ast.For | ast.AsyncFor | ast.While)
        for place, kind in enumerate([] if is_in_a_loop else _expected(outer, inner)[:3]):
            reason = f"The program allows for `{kind}` here, so let it treat this error as one."
            code = f"raise {kind}({scene.crash.error!r})"
            yield written(code, reason, "dropping", KEEPS_DATA + 5 + 3 * height + place)
        if isinstance(outer, ast.If) and height < 3:
            is_check = isinstance(scene.statement, ast.Raise)
            for place, arm in enumerate(_arms(outer)):
                if inner not in arm:
                    cost = (ASSUMES if is_check else DROPS + 1) + 2 * height + place / 2
                    yield from _branch(scene, arm, cost)
    if scene.raised("ConnectionError", "TimeoutError") and scene.crash.statement.phase == "start":
        yield written(RETRY, "The fault may have passed.", "derived", KEEPS_DATA + 4)


def _expected(outer: ast.AST, inner: ast.AST) -> list[str]:
    """The errors that `outer` recovers from, when they come out of `inner`."""
    kinds: list[ast.expr] = []
    if isinstance(outer, ast.Try) and inner in outer.body:
        for handler in outer.handlers:
            if handler.type and not isinstance(handler.body[-1], ast.Raise):
                kinds += getattr(handler.type, "elts", [handler.type])[:1]
    for item in outer.items if isinstance(outer, ast.With) else ():
        manager = item.context_expr
        if isinstance(manager, ast.Call) and ast.unparse(manager.func).endswith("suppress"):
            kinds += manager.args[:1]
    names = (ast.unparse(each) for each in kinds if not isinstance(each, ast.Starred))
    return [name for name in names if name not in ("KeyboardInterrupt", "SystemExit")]


def _arms(choice: ast.If) -> list[list[ast.stmt]]:
    rest = choice.orelse
    if len(rest) == 1 and isinstance(rest[0], ast.If):
        return [*_arms(rest[0]), choice.body]
    return [arm for arm in (rest, choice.body) if arm]


def _branch(scene: Scene, body: list[ast.stmt], cost: float) -> Iterator[Draft]:
    code = "\n".join(ast.unparse(each) for each in body)
    inside = [node for each in body for node in ast.walk(each)]
    leaves = (ast.Raise, ast.Return, ast.Break) if scene.crash.statement.loop else ast.Raise
    is_short = code.count("\n") < _LONGEST_BRANCH and REDACTED not in code
    if is_short and not any(isinstance(node, leaves) for node in inside) and is_healcore(code):
        mark = marked(code, scene.crash, "dropping")
        yield written(code, "Do what another branch does.", mark, cost)


def handovers(scene: Scene) -> Iterator[Draft]:
    """A method that cannot cope leaves the work to the other operand, or to its base class."""
    function = scene.restartable
    owner, passed = syntax.forwarded(function) if function else ("", [])
    if function is None or not owner:
        return
    is_comparison = _COMPARISON.fullmatch(function.name)
    if is_comparison or _ARITHMETIC.fullmatch(function.name):
        cost = ASSUMES if is_comparison else DROPS + 1
        yield written("return NotImplemented", "Let the other operand try.", "dropping", cost)
    inherited = f"super().{function.name}("
    code = f"return {inherited}{', '.join(passed)})"
    if function.name != "__init__" and inherited not in scene.crash.statement.text:
        if is_healcore(code):
            reason = "Do what the base class does."
            yield written(code, reason, "dropping", DROPS + 2, Trial(code))


def returns(scene: Scene) -> Iterator[Draft]:
    crash, function = scene.crash, scene.function
    if crash.statement.loop or not crash.allows("return"):
        return
    inside = list(syntax.in_same_scope(function)) if function else []
    own = [node for node in inside if isinstance(node, ast.Return) and node not in scene.ancestry]
    values = [node.value for node in own if node.value is not None]
    gives_nothing = (
        function is not None and not values and not isinstance(scene.statement, ast.Return)
    )
    is_idle = any(is_absent(value) for _, value, distance in scene.suspects if distance < 2)
    if gives_nothing:
        reason = "Leave the function without doing the rest."
        yield written("return", reason, "dropping", DROPS + 2 - 4 * is_idle)
        return
    for place, source in enumerate(list(dict.fromkeys(map(ast.unparse, values)))[:_MOST_RETURNS]):
        if REDACTED not in source and is_healcore(code := f"return {source}"):
            cost = INVENTS + 1 + place / 2 - 3 * is_idle
            yield written(
                code,
                "Return what the function returns elsewhere.",
                marked(code, crash, "dropping"),
                cost,
                Trial(code, source),
            )
    parameters = [each.arg for each in function.args.args] if function else []
    first = next((each for each in parameters if each not in ("self", "cls")), "")
    if _SHOWN_EMPTY.match(scene.variables.get(first, "")):
        reason = f"`{first}` is empty, so the result is too."
        yield written(f"return {first}", reason, "dropping", DROPS + 2.5)
    for place, name in enumerate([each for each in parameters if each != "cls"][:3]):
        reason = f"Return `{name}` as it is."
        yield written(
            f"return {name}", reason, "dropping", LAST_RESORT - 4 + place + (name == "self")
        )
    # With no caller in scope, no rehearsal can show that a made-up result is of any use.
    may_be_none = len(values) < len(own) or "None" in map(ast.unparse, values)
    is_used = any(frame.number == 1 and frame.in_scope for frame in crash.stack)
    blindness = 0 if is_used or may_be_none or is_idle else LAST_RESORT
    for place, empty in enumerate(["None", "False", "[]", "''", "0", "{}"]):
        cost = blindness + (INVENTS + 3 if empty == "None" else LAST_RESORT + place)
        yield written(f"return {empty}", "There is nothing to return.", "inventing", cost)

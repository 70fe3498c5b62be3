"""A heal, and how honest its result is."""

import ast
import builtins
from dataclasses import dataclass
from typing import Literal

from heal_engine.messages import Crash
from heal_guard import healcore

Mark = Literal["derived", "dropping", "inventing"]

MARK_WORDS: dict[Mark, str] = {
    "derived": "derived from the data",
    "dropping": "drops work",
    "inventing": "invents a value",
}
PASS_ON = "raise"
_EMPTY = ("0", "0.0", "''", "b''", "[]", "{}", "set()", "list()", "dict()")
_ADDING = ("add", "append", "extend", "insert", "update")


@dataclass(frozen=True)
class Heal:
    code: str
    reason: str
    mark: Mark
    healer: str  # `user` for one that a person wrote or edited
    # It gets past the crash, but nothing shows that it is what the program's author meant.
    is_guess: bool = False
    is_blind: bool = False  # it passes the error on, and no heal is known to wait there

    @property
    def passes_on(self) -> bool:
        return self.code.strip() == PASS_ON

    def label(self) -> dict[str, str]:
        return {"reason": self.reason, "mark": self.mark, "healer": self.healer}


def marked(code: str, crash: Crash, claimed: Mark = "derived") -> Mark:
    """The worse of what the heal's author claims and what its code plainly shows."""
    try:
        tree = healcore.parse(code)
    except (SyntaxError, ValueError, RecursionError):
        return claimed
    own, starts = _statements_own(crash), _starts_of_totals(tree, crash)
    values = [each for each in _results(tree) if ast.dump(each) not in own and each not in starts]
    if claimed == "inventing" or any(_is_made_up(value, crash) for value in values):
        return "inventing"
    return "dropping" if _drops_work(tree, crash) else claimed


def users_heal(code: str, crash: Crash) -> Heal:
    return Heal(code, "written by the user", marked(code, crash), "user")


def endings_of(code: str) -> list[str]:
    """The endings that the heal may take, in the order in which they are written."""
    try:
        body = healcore.parse(code).body
    except (SyntaxError, ValueError, RecursionError):
        return []
    found = [ending for _, ending in healcore.endings_in(body)]
    return list(dict.fromkeys(found + ["next"] * _can_reach_end(body)))


def _can_reach_end(body: list[ast.stmt]) -> bool:
    last = body[-1] if body else None
    if isinstance(last, ast.If):
        return _can_reach_end(last.body) or _can_reach_end(last.orelse)
    if isinstance(last, ast.Try):
        return any(map(_can_reach_end, [last.body + last.orelse, *(h.body for h in last.handlers)]))
    jumps = (ast.Return, ast.Raise, ast.Break, ast.Continue)
    return last is None or not (isinstance(last, jumps) or healcore.ending_call(last))


def _results(tree: ast.Module) -> list[ast.expr]:
    """The values that the heal hands to the program."""
    values: list[ast.expr] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign | ast.AnnAssign | ast.Return):
            values.append(node.value or ast.Constant(None))
        elif isinstance(node, ast.Expr) and healcore.ending_call(node) == "use":
            values += getattr(node.value, "args")
    return values


def _statements_own(crash: Crash) -> list[str]:
    """A value that the failed statement itself would have handed on is not the heal's invention."""
    try:
        return [ast.dump(each) for each in _results(ast.parse(crash.statement.text))]
    except (SyntaxError, ValueError, RecursionError):
        return []


def _starts_of_totals(tree: ast.Module, crash: Crash) -> list[ast.expr]:
    """The empty values of names that the heal goes on to fill from the data."""
    fillings: list[tuple[ast.expr, ast.expr]] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.AugAssign):
            fillings.append((node.target, node.value))
        elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Subscript):
            fillings.append((node.targets[0].value, node.value))
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") in _ADDING:
            fillings += [(getattr(node.func, "value"), each) for each in node.args[-1:]]
    filled = {ast.unparse(place) for place, value in fillings if not _is_made_up(value, crash)}
    return [
        node.value
        for node in ast.walk(tree)
        if isinstance(node, ast.Assign) and ast.unparse(node.value) in _EMPTY
        if ast.unparse(node.targets[0]) in filled
    ]


def _is_made_up(value: ast.expr, crash: Crash) -> bool:
    if isinstance(value, ast.IfExp):
        return _is_made_up(value.body, crash) or _is_made_up(value.orelse, crash)
    if isinstance(value, ast.BoolOp):
        return _is_made_up(value.values[-1], crash)
    for node in ast.walk(value):
        called = (
            getattr(node.func, "attr", getattr(node.func, "id", ""))
            if isinstance(node, ast.Call)
            else ""
        )
        arguments = getattr(node, "args", []) if called else []
        default = {"get": 1, "setdefault": 1, "pop": 1, "getattr": 2}.get(called)
        if (
            default is not None
            and len(arguments) > default
            and _is_made_up(arguments[default], crash)
        ):
            return True
    own = {name for frame in crash.stack if frame.number == 0 for name in frame.values}
    names = {node.id for node in ast.walk(value) if isinstance(node, ast.Name)}
    return not any(name in own or not hasattr(builtins, name) for name in names)


def _drops_work(tree: ast.Module, crash: Crash) -> bool:
    endings = {ending for _, ending in healcore.endings_in(tree.body)}
    if endings & {"continue", "break"} or ("retry" in endings and crash.statement.phase == "next"):
        return True
    does_nothing = all(isinstance(node, ast.Pass) for node in tree.body)
    skips_block = crash.statement.kind != "statement" and crash.statement.phase != "rest"
    return _can_reach_end(tree.body) and (does_nothing or skips_block)

"""Whether a heal prints or logs what the failed statement did not."""

from __future__ import annotations

import ast
import sys
import types
from typing import Any, Callable, Iterable, Iterator, Sequence, Tuple

from heal_guard.effects import streams
from heal_guard.effects.lookup import SHOWING, identify
from heal_guard.resolve import (
    MISSING,
    UNKNOWN,
    Lookup,
    is_a,
    is_known,
    literal,
    resolve,
    subscript_key,
)
from heal_guard.secret_names import is_secret_name

Path = Tuple[object, ...]
_Test = Callable[[ast.AST], bool]


def disclosing_lines(heal: ast.AST, failed: Sequence[ast.AST], lookup: Lookup) -> set[int]:
    """For a running heal: the lines on which showing a value would show something new."""
    calls = _disclosing_calls(heal, failed, lookup)
    return {getattr(part, "lineno", call.lineno) for call in calls for part in ast.walk(call)}


def disclosures(
    heal: ast.Module, failed: Sequence[ast.AST], lookup: Lookup
) -> Iterator[tuple[int, str, bool]]:
    """Before a heal runs: each call that may show something new, as line, name and `is_sure`."""

    def with_imports(name: str) -> Any:
        value = lookup(name)
        return value if is_known(value) else sys.modules.get(name, value)

    statements = [each.value for each in heal.body if isinstance(each, ast.Expr)]
    for call in _disclosing_calls(heal, failed, with_imports):
        files = [resolve(each.value, with_imports) for each in call.keywords if each.arg == "file"]
        if _shows(call, with_imports) and all(map(streams.is_standard, files)):
            is_sure = call in statements and is_known(resolve(call.func, with_imports))
            yield call.lineno, getattr(call.func, "attr", getattr(call.func, "id", "")), is_sure


def _disclosing_calls(heal: ast.AST, failed: Sequence[ast.AST], lookup: Lookup) -> list[ast.Call]:
    """The heal's calls whose arguments hold data that the failed statement did not show."""

    def is_code(node: ast.AST) -> bool:
        return is_a(resolve(node, lookup), (type, types.ModuleType))

    def is_missing(node: ast.AST) -> bool:
        return resolve(node, lookup) is MISSING

    shown = [call for part in failed for call in _calls(part) if _shows(call, lookup)]
    was_shown = {path for call in shown for path in _arguments(call, is_code)}
    # Where the statement asked for something that is not there, it meant to show a neighbour.
    asked = (node for call in shown for node in ast.walk(call) if _path(node) and is_missing(node))
    meant = {(_path(node) or ())[:-1] for node in asked}
    # A variable that the heal sets holds whatever went into it.
    sources: dict[object, set[Path]] = {}
    for node in ast.walk(heal):
        value = getattr(node, "value", None) or getattr(node, "iter", None)
        targets = getattr(node, "targets", None) or [getattr(node, "target", None)]
        for name in (n for t in targets if t and value for n in ast.walk(t)):
            if isinstance(name, ast.Name) and isinstance(name.ctx, ast.Store):
                sources.setdefault(name.id, set()).update(_paths([value], is_code))

    def is_new(path: Path, seen: frozenset[object]) -> bool:
        if path[0] in sources and path[0] not in seen:
            return any(is_new(source, seen | {path[0]}) for source in sources[path[0]])
        if path[:-1] in meant and not is_secret_name(str(path[-1])):
            return False
        return not any(path[: len(old)] == old for old in was_shown)

    return [
        call
        for call in _calls(heal)
        if any(is_new(path, frozenset()) for path in _arguments(call, is_code))
    ]


def _calls(node: ast.AST) -> Iterator[ast.Call]:
    return (each for each in ast.walk(node) if isinstance(each, ast.Call))


def _shows(call: ast.Call, lookup: Lookup) -> bool:
    function = resolve(call.func, lookup)
    if isinstance(call.func, ast.Attribute) and call.func.attr in ("write", "writelines"):
        return any(resolve(call.func.value, lookup) is each for each in (sys.stdout, sys.stderr))
    if not is_known(function):
        return getattr(call.func, "attr", "") in SHOWING.names
    return SHOWING.find(identify(function)) is not None


def _arguments(call: ast.Call, is_code: _Test) -> set[Path]:
    keywords = [each.value for each in call.keywords if each.arg not in ("file", "stream")]
    return set(_paths([*call.args, *keywords], is_code))


def _paths(nodes: Iterable[ast.AST | None], is_code: _Test) -> Iterator[Path]:
    """The data that these expressions read, each as a name and the way on from it."""
    for node in filter(None, nodes):
        if isinstance(node, ast.Call):
            owner = node.func.value if isinstance(node.func, ast.Attribute) else None
            inputs = list(_paths([owner, *node.args, *node.keywords], is_code))
            yield from inputs or [("a call", node.lineno, node.col_offset)] * (not node.args)
            continue
        path = _path(node)
        if path is None:
            yield from _paths(ast.iter_child_nodes(node), is_code)
        elif not is_code(node):
            yield path


def _path(node: ast.AST) -> Path | None:
    if isinstance(node, ast.Name):
        return (node.id,)
    if not isinstance(node, (ast.Attribute, ast.Subscript)):
        return None
    base = _path(node.value)
    step = node.attr if isinstance(node, ast.Attribute) else literal(subscript_key(node))
    return None if base is None or step is UNKNOWN else (*base, step)

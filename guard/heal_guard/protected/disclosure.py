"""Whether a heal prints or logs what the failed statement did not."""

from __future__ import annotations

import ast
import sys
import types
from typing import Iterable, Iterator, Sequence, Tuple

from heal_guard.protected.lookup import SHOWING, identify
from heal_guard.resolve import UNKNOWN, Lookup, is_a, is_known, literal, resolve, subscript_key

Path = Tuple[object, ...]


def disclosing_lines(heal: ast.AST, failed: Sequence[ast.AST], lookup: Lookup) -> set[int]:
    """The lines of the heal on which showing a value would show something new."""
    shown = [call for part in failed for call in _calls(part) if _shows(call, lookup)]
    was_shown = {path for call in shown for path in _arguments(call, lookup)}
    # A variable that the heal sets holds whatever went into it.
    sources: dict[object, set[Path]] = {}
    for node in ast.walk(heal):
        value = getattr(node, "value", None) or getattr(node, "iter", None)
        targets = getattr(node, "targets", None) or [getattr(node, "target", None)]
        for name in (n for t in targets if t and value for n in ast.walk(t)):
            if isinstance(name, ast.Name) and isinstance(name.ctx, ast.Store):
                sources.setdefault(name.id, set()).update(_paths([value], lookup))

    def is_new(path: Path, seen: frozenset[object]) -> bool:
        if path[0] in sources and path[0] not in seen:
            return any(is_new(source, seen | {path[0]}) for source in sources[path[0]])
        return not any(path[: len(old)] == old for old in was_shown)

    return {
        line
        for call in _calls(heal)
        if any(is_new(path, frozenset()) for path in _arguments(call, lookup))
        for line in {getattr(part, "lineno", call.lineno) for part in ast.walk(call)}
    }


def _calls(node: ast.AST) -> Iterator[ast.Call]:
    return (each for each in ast.walk(node) if isinstance(each, ast.Call))


def _shows(call: ast.Call, lookup: Lookup) -> bool:
    function = resolve(call.func, lookup)
    if isinstance(call.func, ast.Attribute) and call.func.attr in ("write", "writelines"):
        return any(resolve(call.func.value, lookup) is each for each in (sys.stdout, sys.stderr))
    if not is_known(function):
        return getattr(call.func, "attr", "") in SHOWING.names
    return SHOWING.find(identify(function)) is not None


def _arguments(call: ast.Call, lookup: Lookup) -> set[Path]:
    keywords = [each.value for each in call.keywords if each.arg not in ("file", "stream")]
    return set(_paths([*call.args, *keywords], lookup))


def _paths(nodes: Iterable[ast.AST | None], lookup: Lookup) -> Iterator[Path]:
    """The data that these expressions read, each as a name and the way on from it."""
    for node in filter(None, nodes):
        if isinstance(node, ast.Call):
            owner = node.func.value if isinstance(node.func, ast.Attribute) else None
            inputs = list(_paths([owner, *node.args, *node.keywords], lookup))
            yield from inputs or [("a call", node.lineno, node.col_offset)] * (not node.args)
            continue
        path = _path(node)
        if path is None:
            yield from _paths(ast.iter_child_nodes(node), lookup)
        elif not is_a(resolve(node, lookup), (type, types.ModuleType)):
            yield path


def _path(node: ast.AST) -> Path | None:
    if isinstance(node, ast.Name):
        return (node.id,)
    if not isinstance(node, (ast.Attribute, ast.Subscript)):
        return None
    base = _path(node.value)
    step = node.attr if isinstance(node, ast.Attribute) else literal(subscript_key(node))
    return None if base is None or step is UNKNOWN else (*base, step)

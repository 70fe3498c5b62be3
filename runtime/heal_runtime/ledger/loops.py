"""The loops round a line of source, and the variables that hold their items."""

from __future__ import annotations

import ast
from functools import lru_cache
from typing import Any, Iterable, NamedTuple

from heal_guard.resolve import mangle
from heal_runtime.instrument.sites import COMPREHENSIONS, FUNCTIONS, LOOPS
from heal_runtime.predict.regions import first_line


class Loop(NamedTuple):
    line: int
    is_for: bool
    names: tuple[str, ...]  # the variables that hold its item
    assigned: frozenset[str]  # all the variables that it binds


class Surroundings(NamedTuple):
    loops: tuple[Loop, ...]  # that have the line in their body, outermost first
    headed: Loop | None  # whose header the line is
    maps_calls: bool  # the statement calls a function for each item of something


@lru_cache(maxsize=1024)
def surroundings(tree: ast.Module, line: int, at_header: bool = False) -> Surroundings:
    """`at_header` settles which is meant where a loop's header and body share the line."""
    loops: list[Loop] = []
    class_name = None
    node: Any = tree
    while True:
        inner = [each for each in _statements(node) if first_line(each) <= line]
        if not inner or (at_header and isinstance(node, LOOPS) and node.lineno == line):
            break
        if isinstance(node, (*FUNCTIONS, ast.ClassDef)):
            loops = []
            class_name = node.name if isinstance(node, ast.ClassDef) else class_name
        elif isinstance(node, LOOPS) and inner[-1] in node.body:
            loops.append(_loop(node, line, class_name))
        node = inner[-1]
    headed = _loop(node, line, class_name) if isinstance(node, LOOPS) else None
    return Surroundings(tuple(loops), headed, _maps_calls(node))


def _statements(node: ast.AST) -> list[ast.stmt]:
    """Those directly inside it, in the order of the source."""
    found: list[ast.stmt] = []
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            found.append(child)
        elif type(child).__name__ in ("ExceptHandler", "match_case"):
            found += getattr(child, "body")
    return found


def _loop(node: Any, line: int, class_name: str | None) -> Loop:
    is_for = not isinstance(node, ast.While)
    names = _bound([node.target]) if is_for else _while_names(node, line)
    return Loop(
        node.lineno,
        is_for,
        tuple(mangle(name, class_name) for name in names if name != "_"),
        frozenset(_bound([node])),
    )


def _while_names(node: ast.While, line: int) -> list[str]:
    """What its test binds, or else its first statement, or else what steers it."""
    first = node.body[0]
    if isinstance(first, ast.Try):
        first = first.body[0]
    has_taken = isinstance(first, ast.Assign) and len(node.body) > 1
    taken = _bound([first]) if has_taken and first_line(node.body[1]) <= line else []
    tested = [part.id for part in ast.walk(node.test) if isinstance(part, ast.Name)]
    steering = [name for name in dict.fromkeys(tested) if name in _bound(node.body)]
    return _bound([node.test]) or steering + [name for name in taken if name not in steering]


def _bound(nodes: Iterable[ast.AST]) -> list[str]:
    parts = [part for node in nodes for part in ast.walk(node) if isinstance(part, ast.Name)]
    parts.sort(key=lambda part: (part.lineno, part.col_offset))
    return list(dict.fromkeys(part.id for part in parts if isinstance(part.ctx, ast.Store)))


def _maps_calls(statement: ast.AST) -> bool:
    own = [each for each in ast.iter_child_nodes(statement) if isinstance(each, ast.expr)]
    return any(
        isinstance(part, COMPREHENSIONS) or getattr(part, "id", None) in ("map", "filter")
        for each in own
        for part in ast.walk(each)
    )

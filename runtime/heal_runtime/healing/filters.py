"""Find the places at which a heal may leave items out: its filters, and its loops' products.

The translator has each of them report to the machine, so the items are counted as the heal runs.
"""

from __future__ import annotations

import ast
from typing import Any, Iterator

from heal_guard import healcore
from heal_runtime.instrument import sites
from heal_runtime.instrument.sites import COMPREHENSIONS

_SEARCHES = ("next", "any", "all", "len")


def product_statements(loop: ast.For) -> list[ast.stmt]:
    """The statements that hand on the loop's results. A turn that runs none has lost its item."""
    candidates = [each for each in _main_path(loop.body) if _destination(each)]
    if not candidates:
        return []
    last = _destination(candidates[-1])
    inside = (node for node in ast.walk(loop) if isinstance(node, ast.stmt))
    return [node for node in inside if _destination(node) == last]


def _main_path(statements: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Less the handlers, and the branches that give up on the turn."""
    if statements and not isinstance(statements[-1], ast.Continue):
        for node in statements:
            yield node
            if isinstance(node, (ast.If, ast.Try, ast.With)):
                yield from _main_path(getattr(node, "orelse", []))
                yield from _main_path(node.body)


def _destination(node: ast.stmt) -> str:
    if isinstance(node, ast.AugAssign):
        return sites.spelling(node.target)
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        return "" if healcore.ending_call(node) else sites.spelling(node.value.func)
    return ""


def filters_in(tree: ast.Module) -> Iterator[tuple[ast.expr, bool]]:
    """Each condition that thins out a result, and whether it may run after the heal has ended."""
    parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
    for node in ast.walk(tree):
        if isinstance(node, COMPREHENSIONS) and not _is_a_search(node, parents):
            called = _called_with(node, parents)
            is_lazy = isinstance(node, ast.GeneratorExp) and called in (None, "use", "iter")
            for generator in node.generators:
                yield from ((condition, is_lazy) for condition in generator.ifs)


def _called_with(node: ast.AST, parents: dict[ast.AST, ast.AST]) -> str | None:
    parent = parents.get(node)
    return getattr(parent.func, "id", "") if isinstance(parent, ast.Call) else None


def _is_a_search(node: ast.AST, parents: dict[ast.AST, ast.AST]) -> bool:
    """Whether the heal only picks from this value, or tests it."""
    parent: Any = parents.get(node)
    if isinstance(parent, ast.Assign) and isinstance(parent.targets[0], ast.Name):
        name = parent.targets[0].id
        names = (each for each in parents if isinstance(each, ast.Name) and each.id == name)
        uses = [each for each in names if isinstance(each.ctx, ast.Load)]
        return bool(uses) and all(_is_only_asked(each, parents) for each in uses)
    return _is_only_asked(node, parents)


def _is_only_asked(node: ast.AST, parents: dict[ast.AST, ast.AST]) -> bool:
    if isinstance(parents.get(node), ast.Subscript) or _called_with(node, parents) in _SEARCHES:
        return True
    while node in parents and getattr(parents[node], "test", None) is not node:
        node = parents[node]
    return node in parents

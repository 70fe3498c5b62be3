"""What steps would change if they ran, as far as their text tells."""

from __future__ import annotations

import ast
from typing import Any, Iterable, NamedTuple, Sequence

from heal_guard.flow.outline import Step

_OWN_NAMES = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


class Writes(NamedTuple):
    names: list[str]
    members: list[Any]  # attributes and subscripts that are stored to or deleted
    calls: list[ast.Call]
    updated: list[ast.Name]  # on the left of `+=` and its like, which may change an object


def writes_of(steps: Sequence[Step]) -> Writes:
    found = writes_in([part for step in steps for part in step.parts])
    found.names.extend(step.node.name for step in steps if step.kind == "define")
    return found


def writes_in(parts: Iterable[Any]) -> Writes:
    found = Writes([], [], [], [])
    nodes = [node for part in parts for node in ast.walk(part)]
    loops = [loop for node in nodes if isinstance(node, _OWN_NAMES) for loop in node.generators]
    private = {node for loop in loops for node in ast.walk(loop.target)}
    for node in nodes:
        if isinstance(node, ast.Call):
            found.calls.append(node)
        elif isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            found.updated.append(node.target)
        elif isinstance(node, ast.alias):
            found.names.append((node.asname or node.name).partition(".")[0])
        elif type(node).__name__.startswith("Match"):
            found.names.extend(filter(None, [getattr(node, key, None) for key in ("name", "rest")]))
        elif isinstance(getattr(node, "ctx", None), (ast.Store, ast.Del)) and node not in private:
            if isinstance(node, ast.Name):
                found.names.append(node.id)
            elif isinstance(node, (ast.Attribute, ast.Subscript)):
                found.members.append(node)
    found.names[:] = dict.fromkeys(found.names)
    return found

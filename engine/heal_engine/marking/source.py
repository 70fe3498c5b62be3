"""The failed statement and its file, parsed, and what a call in source text may do."""

import ast
import warnings
from collections import deque
from functools import lru_cache
from importlib.util import decode_source
from pathlib import Path

from heal_engine.messages import Crash
from heal_guard.effects.calls import effect_of_function
from heal_guard.effects.table import Row


def file_text(crash: Crash) -> str:
    """Empty if the file cannot be read. It is not redacted, so none of it may be shown."""
    path = crash.statement.path
    try:
        return crash.edited.get(path) or decode_source(Path(path).read_bytes())
    except (OSError, SyntaxError, ValueError):
        return ""


def failed_statement(crash: Crash) -> ast.stmt:
    """A header gets an empty block, and what cannot be parsed is a `pass`."""
    text = crash.statement.text
    text = text.removeprefix("el") if crash.statement.kind == "if" else text
    body = parsed(f"{text} pass" if text.endswith(":") else text).body
    return body[0] if body else ast.Pass()


@lru_cache(maxsize=8)
def parsed(text: str) -> ast.Module:
    """An empty module, if the text cannot be parsed. The tree is shared, so do not change it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        return ast.Module([], [])


def called_name(node: ast.AST) -> str:
    """The last word of what a call calls. Empty for any other node."""
    function = node.func if isinstance(node, ast.Call) else None
    return str(getattr(function, "attr", getattr(function, "id", "")))


def container_effect(node: ast.AST) -> Row:
    """What this call does, if it is of a container's method. Source shows only the name."""
    name = called_name(node)
    kind = next((each for each in (list, dict, set, deque) if hasattr(each, name)), None)
    return effect_of_function(getattr(kind(), name)) if kind else Row()

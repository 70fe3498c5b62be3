"""Functions that the developer protected, in the settings or with `# heal: protect`."""

from __future__ import annotations

import re
from typing import Sequence

from heal_guard.flow.outline import FUNCTIONS, Scope
from heal_guard.policy import Policy

_COMMENT = re.compile(r"#.*\bheal:\s*protect\b")


def protected_name(scope: Scope, relative_path: str, lines: Sequence[str], policy: Policy) -> str:
    """The function's dotted name if it is protected, and otherwise nothing."""
    node = scope.node
    if not isinstance(node, FUNCTIONS):
        return ""
    module = re.sub(r"(/__init__)?\.py$", "", relative_path).strip("/").replace("/", ".")
    name = f"{module}.{scope.full_name}"
    # The comment may be on the line above, on a decorator, or on any line of the signature.
    above = lines[scope.first_line - 2] if scope.first_line > 1 else ""
    header = lines[scope.first_line - 1 : max(node.body[0].lineno - 1, node.lineno)]
    is_marked = any(map(_COMMENT.search, [*header, above * above.lstrip().startswith("#")]))
    return (
        name
        if is_marked or policy.named(name) or policy.named("__main__." + scope.full_name)
        else ""
    )

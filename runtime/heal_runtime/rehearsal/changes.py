"""What a heal changes, among the variables, attributes and items that it names."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from heal_guard import healcore
from heal_guard.resolve import is_known, resolve
from heal_runtime import describe
from heal_runtime.link import Message
from heal_runtime.state import frames
from heal_runtime.state.values import Renderer

if TYPE_CHECKING:
    from heal_runtime.crash import Crash

_MOST_CHANGES = 12


class Before:
    def __init__(self, crash: Crash, code: str) -> None:
        self._spot, self._renderer = crash.spot, Renderer(crash.redactor, limit=200)
        try:
            nodes = list(ast.walk(healcore.parse(code)))
        except (SyntaxError, ValueError):
            nodes = []
        called = [node.func for node in nodes if isinstance(node, ast.Call)]
        spelt = [(describe.spell(n), n) for n in nodes if hasattr(n, "ctx") and n not in called]
        self._places = {text: node for text, node in spelt if text}
        self._before = self._texts()

    def changes(self) -> list[Message]:
        after = self._texts()
        changed = [name for name in self._places if self._before.get(name) != after.get(name)]
        # `row['price']` says more than `row` does.
        return [
            {"name": name, "before": self._before.get(name), "after": after.get(name)}
            for name in changed
            if not any(
                other.startswith((name + ".", name + "[")) and other in after for other in changed
            )
        ][:_MOST_CHANGES]

    def _texts(self) -> dict[str, str]:
        names, class_name = frames.FrameNames(self._spot.frame), self._spot.site.block.class_name
        return {
            text: self._renderer.text(value, describe.last_name(node))
            for text, node in self._places.items()
            for value in [resolve(node, names, class_name)]
            if is_known(value)
        }

"""A live value's type, with those of its items, and nothing of its contents."""

from __future__ import annotations

import collections
from itertools import islice
from typing import Any, Iterable

from heal_guard.resolve import is_a
from heal_runtime.state.values import Renderer, type_name

_COLLECTIONS: tuple[Any, ...] = (list, tuple, set, frozenset, collections.deque)


class Outliner(Renderer):
    """Gives `<list[dict[str, float | str]]>` where a renderer gives the list."""

    def _named(self, name: object, value: object, depth: int) -> str:
        return f"<{self._outline(value, depth)}>"

    def _outline(self, value: Any, depth: int) -> str:
        parts: list[Iterable[Any]] = []
        if is_a(value, dict):
            parts = [dict.keys(value), dict.values(value)]
        elif is_a(value, _COLLECTIONS):
            parts = [next(each for each in _COLLECTIONS if is_a(value, each)).__iter__(value)]
        inside = [
            " | ".join(sorted({self._outline(e, depth - 1) for e in islice(part, self._items)}))
            for part in (parts if depth > 0 else ())
        ]
        return type_name(value) + (f"[{', '.join(inside)}]" if any(inside) else "")

"""State that decides results without being an argument: the context of decimal arithmetic."""

from __future__ import annotations

import sys
from itertools import islice
from typing import Any

from heal_guard.resolve import is_a, peek
from heal_guard.taint.state.heap import Heap
from heal_guard.taint.values import CONTAINERS, Taint

_MEMBERS_LOOKED_AT = 64


def current(heap: Heap) -> Taint | None:
    """The taint of this thread's context."""
    getcontext = peek(sys.modules.get("decimal"), "getcontext") if heap.contexts else None
    if not callable(getcontext):
        return None
    context = getcontext()
    shadows = (heap.shadows.get(id(each)) for each in (context, context.traps))
    return next(filter(None, (each.direct() for each in shadows if each)), None)


def of(heap: Heap, obj: Any) -> Taint | None:
    """The same, if `obj` is a decimal or a container of them."""
    members = [obj]
    if type(obj) in CONTAINERS:
        members = list(islice(obj.values() if type(obj) is dict else obj, _MEMBERS_LOOKED_AT))
    kind = peek(sys.modules.get("decimal"), "Decimal")
    has_any = is_a(kind, type) and any(is_a(each, kind) for each in members)
    return current(heap) if has_any else None

"""A closure, a default or a suspended frame holds objects that its caller does not."""

from __future__ import annotations

import gc
import sys
from types import AsyncGeneratorType, CoroutineType, FunctionType, GeneratorType
from typing import Any, Callable

from heal_guard.taint import mentions
from heal_guard.taint.activation import Unit

_BLOCKS_SEARCHED_IN_A_START = 3000  # of memory, in the time that one start takes to follow
_CODE_HOLDERS = (FunctionType, GeneratorType, CoroutineType, AsyncGeneratorType)


class Carriers:
    """Tells, during a rest, whether a start of some code may bring taint that way."""

    def __init__(self, leads_to_taint: Callable[[Any], bool]) -> None:
        self._leads_to_taint = leads_to_taint
        self._starts: dict[Unit, int] = {}  # -1 once no frame or closure of it can be hot
        self._starts_before_a_search = 0

    def forget(self) -> None:
        self._starts = {}

    def may_bring_taint(self, unit: Unit) -> bool:
        count = self._starts.get(unit, 0)
        has_closure = count >= 0 and bool(set(unit.code.co_freevars) - {"__class__"})
        if count < 0 or not (unit.is_lazy or has_closure or mentions.has_shared_default(unit)):
            return False
        self._starts_before_a_search = self._starts_before_a_search or (
            20 + sys.getallocatedblocks() // _BLOCKS_SEARCHED_IN_A_START
        )
        is_due = count == self._starts_before_a_search
        self._starts[unit] = -1 if is_due and self._is_every_use_cold(unit) else count + 1
        return True

    def _is_every_use_cold(self, unit: Unit) -> bool:
        """Look through each function and each suspended frame that has this code. It is slow."""
        holders = [each for each in gc.get_referrers(unit.code) if type(each) in _CODE_HOLDERS]
        held = [
            [each.__closure__, each.__defaults__, each.__kwdefaults__]
            if type(each) is FunctionType
            else each
            for each in holders
        ]
        return sys.version_info >= (3, 12) and not any(map(self._leads_to_taint, held))

"""An inspection in the copy, where it may change what it likes."""

from __future__ import annotations

from typing import Any, Callable

from heal_runtime.healing.inspection import Inspector, Untouched
from heal_runtime.healing.machine import Machine


class FreeInspector(Inspector):
    """HealCore still holds, and secrets are still hidden as they are read."""

    def evaluate(self, function: Callable[[Machine], Any]) -> Any:
        return function(self)[1]

    def seen(self, value: Any, name: object = None) -> Any:
        value = super().seen(value, name)
        return value.iterator if type(value) is Untouched else value

    def _watch(self, *_: Any) -> None:
        pass

    def _would(self, action: str) -> None:
        pass

"""Judge one use of one heal. A `Crash` makes a `Judge` each time that it runs a heal."""

from __future__ import annotations

import functools
from types import FrameType
from typing import Any, NamedTuple

from heal_guard import healcore
from heal_runtime.healing.attempt import Permissive
from heal_runtime.healing.limits import Limits
from heal_runtime.healing.names import Variables
from heal_runtime.healing.undo import UndoLog
from heal_runtime.judging import allowance, undroppable
from heal_runtime.judging.conduct import Conduct
from heal_runtime.judging.dropped import Drop, Dropping
from heal_runtime.link import Message
from heal_runtime.mechanisms import Spot


class Terms(NamedTuple):
    """What whoever decided on a heal has permitted. The defaults permit everything."""

    drops: int | None = None  # how many items the whole run may drop; None for any work at all


class Judge(Permissive):
    def __init__(
        self, spot: Spot, error: BaseException, code: str, claimed: str, terms: Terms, record: str
    ) -> None:
        self._spot, self._error, self._code = spot, error, code
        self._claimed, self._terms, self._record = claimed, terms, record
        self.mark = claimed  # what the heal has turned out to be
        self.drop: Drop | None = None
        self._dropping: Dropping | None = None

    def machine(
        self, frame: FrameType, variables: Variables, undo: UndoLog, limits: Limits
    ) -> Conduct:
        conduct = Conduct(frame, variables, undo, limits)
        self._dropping = Dropping(self._spot, self._code, conduct)
        return conduct

    def objection(self, jump: str, value: Any) -> str | None:
        """Called when the heal has run, and can still be undone."""
        assert self._dropping is not None
        self.drop = self._dropping.found(jump, value)
        if self.drop is None and self._claimed == "dropping":
            if _may_skip(self._code):
                self.mark = "derived"
            else:
                self.drop = Drop("drops work")
        if self.drop is None:
            return None
        stands_in = self._claimed == "inventing" and jump in ("return", "use", "false")
        self.mark = "inventing" if stands_in else "dropping"
        return self._objection_to(self.drop)

    def _objection_to(self, drop: Drop) -> str | None:
        limit = self._terms.drops
        if limit is None:
            return None
        obstacle = undroppable.obstacle(drop, self._spot, self._error)
        if obstacle is not None:
            return never(drop, obstacle)
        if not limit:
            return f"it {drop.what}, which needs --drop N"
        refusal = allowance.take(self._record, drop.count or 0, limit)
        return refusal and f"it {drop.what}: {refusal}"

    def findings(self) -> Message:
        """For a rehearsal, in which all is permitted."""
        if self.drop is None:
            return {"drops": False}
        obstacle = undroppable.obstacle(self.drop, self._spot, self._error)
        return {"drops": True, "never_dropped": obstacle and never(self.drop, obstacle)}

    def close(self) -> None:
        """Let go of the program's objects."""
        self._dropping = None


def never(drop: Drop, obstacle: str) -> str:
    return f"it {drop.what}, which not even --drop permits: {obstacle}"


@functools.lru_cache(maxsize=256)
def _may_skip(code: str) -> bool:
    """Whether the heal has a way to skip the item. Its mark may then speak only of that way."""
    found = healcore.endings_in(healcore.parse(code).body)
    return any(ending in ("continue", "break") for _, ending in found)

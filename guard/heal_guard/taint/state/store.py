"""All that is tainted in this process. The tracker is one, and fills it from a heal on."""

from __future__ import annotations

from types import FrameType
from typing import Any

from heal_guard.taint.budget import Budget
from heal_guard.taint.host import Host
from heal_guard.taint.state.deferred import Deferred
from heal_guard.taint.state.frames import FrameState
from heal_guard.taint.state.heap import Heap
from heal_guard.taint.state.program import Program
from heal_guard.taint.state.settling import Settler


class Store:
    def __init__(self, host: Host) -> None:
        self.host = host
        self.budget = Budget()
        self.program = Program(host, self.budget)
        self.thread = self.program.thread
        self._begin()

    def _begin(self) -> None:
        self.heap = Heap(self.budget)
        self.members = Settler(self.heap)
        self.deferred = Deferred(self.program, self.members)
        self.states: dict[FrameType, FrameState] = {}

    def reset(self) -> None:
        for part in (self.heap, self.deferred, self.states):
            part.clear()  # they refer to each other, and the program's objects should not wait
        self._begin()

    def is_clean(self) -> bool:
        if self.heap.shadows or self.heap.cells or self.deferred.holds_taint():
            return False
        return not any(map(self._holds_taint, list(self.states.values())))

    def _holds_taint(self, state: FrameState) -> bool:
        values: list[Any] = [*state.loops.values(), *filter(None, [state.result])]
        plan = state.plan
        if plan is not None:
            if plan.extra or plan.risk or plan.thrown or plan.late_shape or plan.tainted:
                return True
            values += [*plan.results.values(), *plan.yields, *plan.late.get(None, ())]
            values += [each for call in plan.calls for each in call.inputs()]
        return state.is_tainted() or self.members.any_deep(values) is not None

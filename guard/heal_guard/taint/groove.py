"""Switch off the steps of a loop whose turns no longer change what is tainted.

While one frame takes nothing but shortcuts, and none of them moves taint, it is getting into a
groove. If no data could make those steps move taint, they send no more events. Any other step that
is not idle, in any frame, ends the groove.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from heal_guard.flow.outline import Step
from heal_guard.taint.activation import Activation
from heal_guard.taint.places import Unfit

if TYPE_CHECKING:
    from heal_guard.taint.shortcuts import Shortcut
    from heal_guard.taint.tracker import Tracker

_QUIET_TURNS, _FEWEST_STEPS = 3, 6


class Groove:
    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self.is_on = False
        self._state: Activation | None = None
        self._steps: dict[Step, Shortcut] = {}
        self._runs = self._next_try = self._version = 0

    def note(self, state: Activation, shortcut: Shortcut) -> None:
        """The frame has taken this shortcut."""
        version = self._tracker.heap.version
        if state is not self._state or version != self._version:
            self.leave()
            self._state, self._version = state, version
            self._steps, self._runs, self._next_try = {}, 0, _FEWEST_STEPS
        self._steps[shortcut.step] = shortcut
        self._runs += 1
        if self._runs >= self._next_try and self._runs > _QUIET_TURNS * len(self._steps):
            self._next_try = 4 * self._runs
            self.is_on = self._may_begin(state)

    def _may_begin(self, state: Activation) -> bool:
        tracker, unit = self._tracker, state.unit
        if not tracker.rest.is_resting or unit.is_lazy or state.plan is not None:
            return False
        if sum(each.unit is unit for each in list(tracker.states.values())) > 1:
            return False
        state.own()
        try:
            if not all(each.is_steady(state) for each in self._steps.values()):
                return False
        except (Unfit, LookupError):
            return False
        tracker.rest.wants(unit.code.co_name, always=True)  # another frame needs its own events
        for each in self._steps.values():
            each.steady(state)
        self._version = tracker.heap.version
        return True

    def holds(self, state: Activation | None, step: Step) -> bool:
        if state is not self._state or state is None or step not in self._steps:
            return False
        state.shortcut = self._steps[step]
        return True

    def leave(self) -> None:
        """Taint may be about to move. Give the frame what its unseen steps would have."""
        state, self._state = self._state, None
        if self.is_on and state is not None:
            self.is_on, line = False, state.frame.f_lineno or 0
            for step, shortcut in self._steps.items():
                shortcut.catch_up(state)
                if step.first_line <= line <= step.last_line and step.kind != "item":
                    state.shortcut = shortcut
            self._tracker.host.restart_events()

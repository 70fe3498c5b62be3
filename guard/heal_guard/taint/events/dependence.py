"""Answer the runtime's watch: does the call that a frame is making depend on a heal?"""

from __future__ import annotations

import functools
import sys
from types import FrameType
from typing import Any, Sequence

from heal_guard.resolve import MISSING, UNKNOWN
from heal_guard.taint import budget
from heal_guard.taint.events.tracker import Tracker
from heal_guard.taint.host import Dependence
from heal_guard.taint.models import protected, records
from heal_guard.taint.models.evaluation import Evaluation
from heal_guard.taint.state.plan import Call, Plan

_LEAVING = ("__exit__", "__aexit__", "__del__", "__call__")


def of_call(
    tracker: Tracker,
    frame: FrameType,
    kind: str,
    names: Sequence[str],
    receiver: Any,
    is_within: bool,
) -> Dependence | None:
    """`frame` calls a function of one of these names, which is the operation or leads to it."""
    tracker.budget.spend(budget.QUESTION)
    owner = tracker.program.way_up(frame).owner
    if owner is None:
        return None
    state = tracker.sync(owner)
    tracker.refresh(state)
    plan = state.plan
    if plan is None:
        return None
    named = _calls_named(plan, names, receiver)
    call, taint = None, state.control or plan.extra
    if is_within and not named and names[0] in _LEAVING:
        manager = tracker.heap.shadows.get(id(receiver))
        taint = next(iter(state.managers.values()), None) or state.inherited
        taint = taint or (manager.whole if manager else None)
    for each in named or _calls_leading_on(plan, names, is_within):
        its = protected.taint_of(Evaluation(tracker, state, plan), each, kind, is_within)
        if its is not None:
            call, taint = each, its
            break
    if taint is None and kind == "sql":
        under_way = tracker.program.way_up(sys._getframe()).libraries
        taint = records.unflushed(tracker.members, under_way)
    if taint is None:
        return None
    is_judged = kind in plan.judged
    if named:
        is_judged = call is not None and not call.repeats and (call.node, kind) in plan.judged
    line = getattr(call.node, "lineno", plan.step.line) if call else plan.step.line
    is_healed = functools.partial(_is_healed, tracker, call, bool(named))
    is_under_branch = (call.control if call else state.control) is not None
    return Dependence(taint, line, is_healed, is_under_branch, is_judged, plan.judged)


def _is_healed(
    tracker: Tracker, call: Call | None, is_named: bool, position: int, keyword: str
) -> bool:
    if call is None:
        return False
    if not is_named:
        return tracker.members.any_deep(call.inputs()) is not None
    given = call.receiver if keyword == "self" else call.argument(position, keyword)
    return tracker.members.any_deep([given] if given else call.spread) is not None


def _calls_named(plan: Plan, names: Sequence[str], receiver: Any) -> list[Call]:
    named = [call for call in plan.calls if call.code is None and call.name in names]
    same = [
        call
        for call in named
        if call.receiver is None or call.receiver.obj is UNKNOWN or call.receiver.obj is receiver
    ]
    return named if receiver is MISSING else same or named


def _calls_leading_on(plan: Plan, names: Sequence[str], is_within: bool) -> list[Call]:
    """The planned calls that may have led to a function which the step does not name."""
    calls = [call for call in plan.calls if call.code is None]
    if is_within:
        return [] if names[0] in _LEAVING[:3] else calls
    return [call for call in calls if not call.is_resolved] or calls

"""What a running `for` loop's items may bring with them."""

from __future__ import annotations

from types import GeneratorType
from typing import TYPE_CHECKING, Any, Callable

from heal_guard.flow.outline import Step
from heal_guard.resolve import UNKNOWN
from heal_guard.taint.activation import Activation
from heal_guard.taint.members import base_of
from heal_guard.taint.values import ATOMS, Value

if TYPE_CHECKING:
    from heal_guard.taint.tracker import Tracker


def is_live(tracker: Tracker, state: Activation, header: Step) -> bool:
    """Whether they may lead to taint."""
    return _answer(tracker, state, header, _is_live)


def is_marked(tracker: Tracker, state: Activation, header: Step) -> bool:
    """Whether they may have taint themselves, or their number may."""
    return _answer(tracker, state, header, _is_marked)


def _answer(
    tracker: Tracker, state: Activation, header: Step, ask: Callable[[Tracker, Value], bool]
) -> bool:
    """A no holds until taint spreads, which during a rest means until the tracker wakes."""
    source, moment = state.loops[header], tracker.rest.moment or -tracker.heap.version
    known = state.about_loops.get(header)
    if known is None or known[0] is not source:
        known = state.about_loops[header] = source, {}
    answer = known[1].get(ask.__name__)
    if answer is None or not (answer[0] or answer[1] == moment):
        answer = known[1][ask.__name__] = ask(tracker, source), moment
    return answer[0]


def _is_live(tracker: Tracker, source: Value) -> bool:
    if _is_opaque(tracker, source.obj):
        return _is_marked(tracker, source)
    is_open = source.draft is not None and source.draft.is_open
    return tracker.rest.may_hold_taint(source) or is_open


def _is_marked(tracker: Tracker, source: Value) -> bool:
    if source.code is not None:  # a generator's items are told of as they come
        return source.taint is not None
    if _is_opaque(tracker, source.obj):
        return tracker.members.deep(source) is not None
    return tracker.members.is_marked(Value(pick=(source, False)))


def _is_opaque(tracker: Tracker, obj: Any) -> bool:
    """Whether it may make its items out of anything that it holds."""
    if obj is UNKNOWN or type(obj) in ATOMS or type(obj) is GeneratorType:
        return False
    return not (base_of(obj, "__iter__") or tracker.members.is_window(obj))

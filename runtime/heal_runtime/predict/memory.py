"""Recall that an error is handled, for about what it costs Python to raise it.

A path starts at the place that raised, and says where each caller stands, up to the frame that
handles. It holds for every error of one class, or for as long as a check of some values passes.
"""

from __future__ import annotations

import atexit
from sys import _getframe, version_info
from types import CodeType, FrameType
from typing import Any, Callable, Hashable

# Is given the error, and the depth at which it would itself find the failed frame.
Check = Callable[[BaseException, int], bool]

# Up to 3.9.2 a thread is told only once that it is too deep, and 50 frames later Python aborts.
# So there the program must get that error, even if it was our call that went over the limit.
OVERFLOWS_ONCE = version_info < (3, 9, 3)
_NO_ROOM = (MemoryError,) if OVERFLOWS_ONCE else (RecursionError, MemoryError)
_MOST_STEPS = 50_000
_MOST_UNDER_ONE_KEY = 16
_MOST_CHECKS = 8  # at one step


class _Step:
    __slots__ = "check checks code is_exact is_sure offset other passes peers usual".split()

    def __init__(self, peers: dict[Hashable, _Step], key: Hashable, code: CodeType | type) -> None:
        # A first step has the place for its offset, and the error's class for its code.
        self.offset, self.code = key, code
        self.is_exact = True  # or else the offset makes no difference
        self.peers = peers  # by offset, since hashing a code object is slow
        self.other: _Step | None = None  # the next of them at the same offset
        self.usual: _Step | None = None  # the caller to try before its peers
        self.check: Check | None = None  # whether the path ends here
        self.checks, self.is_sure = 0, False  # how many that joins; whether it is `_always`
        self.passes = 0  # how many frames in scope the error only passes through, if it ends here


class _State:
    __slots__ = ("ask", "depth", "passes", "passing", "steps")
    ask: Callable[[FrameType, Any, Any, Any], object]
    depth: int  # of the failed frame's caller, seen from `recall`

    def __init__(self) -> None:
        # An error on its way, and how many more times it will ask. Without this, each frame would
        # walk the rest of the stack again. It is let go before a handler could have freed it.
        self.passing: BaseException | None = None
        self.passes = self.steps = 0


_starts: dict[Hashable, _Step] = {}
_state = _State()
atexit.register(_starts.clear)  # checks hold modules' names, which must go in Python's own order


def stand_before(ask: Callable[[FrameType, Any, Any, Any], object], depth: int) -> None:
    """Have `recall` turn to `ask`, about errors of the frame that is `depth` calls up."""
    _state.ask, _state.depth = ask, depth + 1


def recall(error: BaseException, place: Hashable, detail: Any) -> object:
    """Runs for every error in every frame in scope, so each instruction counts.

    What this raises takes the place of the program's error, as only a signal's should,
    or a `RecursionError` that Python will not repeat.
    """
    state = _state
    if error is state.passing:
        if state.passes == 1:
            state.passing = None
        else:
            state.passes -= 1
        return None
    try:
        step: Any = _starts[place]
        while step.code is not type(error):
            step = step.other
        if step.check is not None and (step.is_sure or step.check(error, state.depth)):
            return None
        frame: Any = _getframe(state.depth)
        while True:
            step = step.usual
            if frame.f_code is not step.code or (step.is_exact and frame.f_lasti != step.offset):
                step = step.peers[frame.f_lasti]
                while step.code is not frame.f_code:
                    step = step.other
            if step.check is not None and (step.is_sure or step.check(error, state.depth)):
                if step.passes:
                    state.passing = error
                    state.passes = step.passes
                return None
            frame = frame.f_back
    except (KeyError, AttributeError, ValueError):  # a way that it has not gone before
        state.passing = None
    except _NO_ROOM:
        return None
    try:
        return state.ask(_getframe(state.depth - 1), error, place, detail)
    except _NO_ROOM:
        return None


def let_pass(error: BaseException, passes: int) -> None:
    if passes:
        _state.passing, _state.passes = error, passes


def learn(
    place: Hashable,
    kind: type,
    callers: list[tuple[FrameType, bool]],
    passes: int,
    check: Check | None,
) -> None:
    """Each caller comes with whether it matters where in its code it stands."""
    if _state.steps > _MOST_STEPS:
        _starts.clear()
        _state.steps = 0
    step = _step_in(_starts, place, kind)
    for frame, is_exact in callers:
        step.usual = _step_in(step.usual.peers if step.usual else {}, frame.f_lasti, frame.f_code)
        step = step.usual
        step.is_exact = is_exact
    if check is None or step.check is None or step.checks == _MOST_CHECKS:
        step.check, step.passes, step.checks = check or _always, passes, 1
        step.is_sure = check is None
    else:
        step.check = _either(check, step.check)
        step.passes, step.checks = min(passes, step.passes), step.checks + 1


def _step_in(steps: dict[Hashable, _Step], key: Hashable, code: CodeType | type) -> _Step:
    step, others = steps.get(key), 0
    while step is not None and step.code is not code:
        step, others = step.other, others + 1
    if step is None:
        step = _Step(steps, key, code)
        step.other, steps[key] = steps.get(key) if others < _MOST_UNDER_ONE_KEY else None, step
        _state.steps += 1
    return step


def _always(error: BaseException, depth: int) -> bool:
    return True


def _either(first: Check, second: Check) -> Check:
    return lambda error, depth: first(error, depth + 1) or second(error, depth + 1)

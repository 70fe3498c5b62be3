"""Recall that an error is handled, for about what it costs Python to raise it.

A path is where each frame stands, from the one that raised to the one that handles. It is kept
if every error of that class ends the same way there, whatever the variables hold.
"""

from __future__ import annotations

from sys import _getframe
from types import CodeType, FrameType
from typing import Any, Callable, Dict, Optional, Tuple

_MOST_STEPS = 50_000
_MOST_AT_ONE_OFFSET = 16

# Steps are found by the frame's offset, since hashing a code object is slow. Each holds the code;
# the steps for the caller, or None where the path ends; there, how many frames in scope the error
# only passes through; and the step of other code at the same offset, or None.
_Step = Tuple[CodeType, Optional[Dict[int, Any]], int, Any]

_paths: dict[type, dict[int, _Step]] = {}


class _State:
    __slots__ = ("passes", "passing", "steps")

    def __init__(self) -> None:
        # An error on its way, and how many more times it will ask. Without this, each frame would
        # walk the rest of the stack again. It is let go before a handler could have freed it.
        self.passing: BaseException | None = None
        self.passes = self.steps = 0


_state = _State()


def recalling(
    ask: Callable[[FrameType, Any, Any], object], depth: int
) -> Callable[[BaseException, Any], object]:
    """Put the memory in front of `ask`, for errors of the frame that is `depth` calls up."""

    def hook(error: BaseException, detail: Any) -> object:
        state = _state
        if error is state.passing:
            state.passes -= 1
            if state.passes <= 0:
                state.passing = None
            return None
        frame: Any = _getframe(depth)
        try:
            steps: Any = _paths[type(error)]
            while True:
                code, steps, passes, other = steps[frame.f_lasti]
                while code is not frame.f_code:
                    code, steps, passes, other = other
                if steps is None:
                    if passes:
                        state.passing = error
                        state.passes = passes
                    return None
                frame = frame.f_back
        except (KeyError, AttributeError, TypeError):
            state.passing = None
        return ask(_getframe(depth), error, detail)

    return hook


def let_pass(error: BaseException, passes: int) -> None:
    if passes:
        _state.passing, _state.passes = error, passes


def learn(kind: type, path: list[FrameType], passes: int) -> None:
    if type(kind).__hash__ is not type.__hash__:
        return  # its metaclass has its own idea of equality
    if _state.steps > _MOST_STEPS:
        _paths.clear()
        _state.steps = 0
    steps: dict[int, _Step] | None = _paths.setdefault(kind, {})
    for frame in path:
        if steps is None:
            return
        step, others = steps.get(frame.f_lasti), 0
        while step is not None and step[0] is not frame.f_code:
            step, others = step[3], others + 1
        if step is None:
            other = steps.get(frame.f_lasti) if others < _MOST_AT_ONE_OFFSET else None
            onward: dict[int, _Step] | None = None if frame is path[-1] else {}
            step = steps[frame.f_lasti] = frame.f_code, onward, passes, other
            _state.steps += 1
        steps = step[1]

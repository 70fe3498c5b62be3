"""Walk up the stack as the error would, without unwinding it."""

from __future__ import annotations

import dis
from types import FrameType
from typing import Any

from heal_guard.resolve import UNKNOWN
from heal_runtime.predict import boundaries, protocols, tasks
from heal_runtime.predict.boundaries import Fate
from heal_runtime.predict.conditions import Environment, Flight
from heal_runtime.predict.handlers import through_regions
from heal_runtime.predict.regions import has_handlers, position_of
from heal_runtime.state.frames import CO_COROUTINE, CO_GENERATOR, FrameNames, callers

_MOST_TASKS = 50
_CATCHING = {
    dis.opmap[name]
    for name in ("POP_EXCEPT", "SETUP_WITH", "SETUP_ASYNC_WITH")
    if name in dis.opmap
}


def predict(start: FrameType, error: BaseException) -> Fate:
    """What becomes of `error`, which is about to leave the statement that `start` is on."""
    if tasks.is_cancellation(error):
        return Fate.HANDLED
    going: Flight | Fate = Flight(type(error), error)
    frame: FrameType | None = start
    while frame is not None and isinstance(going, Flight):
        if frame.f_code.co_name == "_run" and boundaries.frame_name(frame) == "asyncio.events._run":
            # A callback, which the loop only reports; or a task that we could not follow.
            return Fate.UNHANDLED if tasks.current_task() is None else Fate.UNDECIDED
        going = _through(frame, going)
        if isinstance(going, Flight) and frame.f_code.co_flags & (CO_COROUTINE | CO_GENERATOR):
            task = tasks.current_task()
            if task is not None and frame is tasks.root_frame(task):
                going = _through_waiters(task, going)
                frame = _loop_runner(frame)
                continue
        frame = frame.f_back
    return going if isinstance(going, Fate) else Fate.UNHANDLED


def _through(frame: FrameType, flight: Flight) -> Flight | Fate:
    fate = boundaries.fate_at(frame, flight)
    if fate is not None:
        return fate
    going: Flight | None = flight
    if has_handlers(frame.f_code):
        position = position_of(frame)
        if position.statement is None and _may_catch(frame):
            return Fate.UNDECIDED
        if position.regions:
            environment = Environment(FrameNames(frame), position.class_name)
            going = through_regions(position.regions, flight, environment)
    if going is None or not (going.kind is UNKNOWN or issubclass(going.kind, Exception)):
        return Fate.HANDLED  # a handler that ends in an exit has dealt with it too
    return protocols.leave_frame(frame, going) or Fate.HANDLED


def _may_catch(frame: FrameType) -> bool:
    """For code without source: whether it has an `except` clause or a `with` at all."""
    return not _CATCHING.isdisjoint(frame.f_code.co_code[::2])


def _through_waiters(task: Any, flight: Flight) -> Flight | Fate:
    for _ in range(_MOST_TASKS):
        found = tasks.waiter(task, flight)
        if found is None or isinstance(found, Fate):
            return found or flight
        task, frames, flight = found
        for frame in frames:
            going = _through(frame, flight)
            if isinstance(going, Fate):
                return going
            flight = going
    return Fate.UNDECIDED


def _loop_runner(frame: FrameType) -> FrameType | None:
    """The frame that gets the main task's error, skipping the event loop's own catch-all."""
    runners = (each for each in callers(frame) if each.f_code.co_name == "run_until_complete")
    runner = next(runners, None)
    return (runner or frame).f_back

"""Walk up the stack as the error would, without unwinding it."""

from __future__ import annotations

from types import FrameType
from typing import Any, NamedTuple

from heal_guard.resolve import UNKNOWN
from heal_runtime.loading import sources
from heal_runtime.predict import (
    boundaries,
    declared,
    futures,
    memory,
    protocols,
    settled,
    sourceless,
    tasks,
)
from heal_runtime.predict.boundaries import Fate
from heal_runtime.predict.conditions import Environment, Flight, is_subclass
from heal_runtime.predict.handlers import Reported, through_regions
from heal_runtime.predict.regions import has_handlers, position_of
from heal_runtime.state.frames import FrameNames, callers

_MOST_TASKS, _MOST_FUTURES = 50, 4


class Prediction(NamedTuple):
    fate: Fate
    passes: int = 0  # how many more frames in scope this very error leaves before that


def predict(start: FrameType, error: BaseException) -> Prediction:
    """What becomes of `error`, which is about to leave the statement that `start` is on."""
    if tasks.is_cancellation(error):
        return Prediction(Fate.HANDLED)
    walk = _Walk(start, error)
    fate = walk.up_from(start, Flight(type(error), error), tasks.current_task())
    if fate is Fate.HANDLED and walk.is_settled:
        memory.learn(type(error), walk.path, walk.passes)
    return Prediction(fate, walk.passes)


class _Walk:
    def __init__(self, start: FrameType, error: BaseException) -> None:
        self._start, self._error, self._in_this_task = start, error, True
        self._futures = 0
        self.path: list[FrameType] = []
        self.passes = 0
        self.is_settled = True  # so far, every error of this class would have gone the same way

    def up_from(self, start: FrameType, going: Flight | Fate, task: Any = None) -> Fate:
        frame: FrameType | None = start
        root = tasks.root_frame(task) if task is not None else None
        while frame is not None and isinstance(going, Flight):
            if boundaries.is_loop_callback(frame):
                # The loop only reports its error; or it is a task that we could not follow.
                return Fate.UNHANDLED if task is None else Fate.UNDECIDED
            self.path.append(frame)
            is_same = going.error is self._error and self._in_this_task
            going = self._through(frame, going)
            if isinstance(going, Flight) and is_same and frame is not start:
                self.passes += _has_sites(frame)
            if isinstance(going, Flight) and frame is root:
                self.is_settled = self._in_this_task = False
                going = self._through_waiters(task, going)
                frame = _loop_runner(frame)
            else:
                frame = frame.f_back
        return going if isinstance(going, Fate) else Fate.UNHANDLED

    def _through(self, frame: FrameType, flight: Flight) -> Flight | Fate:
        boundary = boundaries.boundary_at(frame)
        if boundary is not None and boundary.future:
            # A worker does more than run its job, and keeps only the job's error.
            position = position_of(frame)
            if position.statement and not declared.is_under_a_catch_all(frame, position):
                boundary = None
        if boundary is not None:
            if boundaries.is_answer(boundary, frame, flight):
                return Fate.HANDLED
            if boundary.future:
                return self._through_future(boundaries.variable(frame, boundary.future), flight)
            return boundary.fate
        going = self._through_handlers(frame, flight) if has_handlers(frame.f_code) else flight
        if isinstance(going, Fate):
            return going
        if going.kind is not UNKNOWN and not issubclass(going.kind, Exception):
            return Fate.HANDLED  # a handler that ends in an exit has dealt with it too
        left = protocols.leave_frame(frame, going)
        if left is None and self.is_settled:
            # Whether a protocol takes the error depends on what the caller is doing.
            self.path += [frame.f_back] if frame.f_back else []
            depends = is_subclass(going.kind, AttributeError) and (
                protocols.falls_back(frame) or protocols.is_asked_on_the_side(frame)
            )
            self.is_settled = frame.f_back is not None and not depends
        return left or Fate.HANDLED

    def _through_handlers(self, frame: FrameType, flight: Flight) -> Flight | Fate:
        position = position_of(frame)
        if position.statement is None:
            self.is_settled = False
            return sourceless.fate_in(frame, flight) or flight
        if not position.regions:
            return flight
        environment = Environment(FrameNames(frame), position.class_name)
        environment.reporting = declared.reporting_clauses(frame, position, environment)
        try:
            going = through_regions(position.regions, flight, environment)
        except Reported:
            return Fate.UNHANDLED
        if self.is_settled:
            self.is_settled = settled.holds_at(frame, position.regions, flight, environment)
        return going or Fate.HANDLED

    def _through_future(self, future: Any, flight: Flight) -> Fate:
        self.is_settled = self._in_this_task = False
        self._futures += 1
        for _ in futures.looks(self._start) if self._futures <= _MOST_FUTURES else ():
            awaited = futures.in_asyncio(future)
            going = Fate.UNDECIDED if awaited is None else self._through_waiters(awaited, flight)
            if isinstance(going, Flight):
                runner = futures.loop_runner(awaited)
                return self.up_from(runner, going) if runner else Fate.UNDECIDED
            if going is not Fate.UNDECIDED:
                return going
            asking = futures.asking_for(future)
            if asking is not None:
                # If this one is not ready for the error, another thread may yet be.
                is_handled = self.up_from(asking, flight) is Fate.HANDLED
                return Fate.HANDLED if is_handled else Fate.UNDECIDED
        return Fate.UNDECIDED

    def _through_waiters(self, task: Any, flight: Flight) -> Flight | Fate:
        for _ in range(_MOST_TASKS):
            found = tasks.waiter(task, flight)
            if found is None or isinstance(found, Fate):
                return found or flight
            task, frames, flight = found
            for frame in frames:
                going = self._through(frame, flight)
                if isinstance(going, Fate):
                    return going
                flight = going
        return Fate.UNDECIDED


def _has_sites(frame: FrameType) -> bool:
    name = frame.f_code.co_name
    return sources.holds(frame) and (name == "<module>" or not name.startswith("<"))


def _loop_runner(frame: FrameType) -> FrameType | None:
    """The frame that gets the main task's error, skipping the event loop's own catch-all."""
    runners = (each for each in callers(frame) if each.f_code.co_name == "run_until_complete")
    runner = next(runners, None)
    return (runner or frame).f_back

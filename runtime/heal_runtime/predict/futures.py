"""Find who is waiting for the future that a worker thread's error will be stored in."""

from __future__ import annotations

import sys
from time import sleep
from types import FrameType, FunctionType
from typing import Any, Iterator

from heal_guard.resolve import is_a, is_known, peek
from heal_runtime.predict import tasks
from heal_runtime.state.frames import FrameNames, callers

# A worker often fails before the thread that gave it the work has got round to waiting.
_LOOKS, _SECONDS_BETWEEN_LOOKS = 10, 0.01

# Places that raised while nobody came to wait. Their later errors get one look.
_unawaited: set[tuple[str, int]] = set()


def looks(start: FrameType) -> Iterator[None]:
    place = start.f_code.co_filename, start.f_lineno
    yield
    for _ in range(0 if place in _unawaited else _LOOKS):
        sleep(_SECONDS_BETWEEN_LOOKS)
        yield
    _unawaited.add(place)


def in_asyncio(future: Any) -> Any:
    """The asyncio future that this is, or that takes its result; or else None."""
    callbacks = peek(future, "_done_callbacks")
    if not is_known(callbacks):
        return future if is_known(peek(future, "_asyncio_future_blocking")) else None
    for callback in list(callbacks):
        if is_a(callback, FunctionType) and callback.__name__ == "_call_set_state":
            return tasks.closure_of(callback).get("destination")
    return None


def loop_runner(future: Any) -> FrameType | None:
    """The frame, in another thread, that gets the error of the main task of this future's loop."""
    innermost = sys._current_frames().get(getattr(future.get_loop(), "_thread_id", None) or 0)
    running = (
        (f for f in callers(innermost) if f.f_code.co_name == "run_until_complete")
        if innermost
        else ()
    )
    return next((frame.f_back for frame in running), None)


def asking_for(future: Any) -> FrameType | None:
    """The frame, in another thread, that is waiting in `future.result()`."""
    for innermost in list(sys._current_frames().values()):
        asking = innermost.f_back if innermost.f_code.co_name == "wait" else None
        if asking and asking.f_code.co_name == "result" and FrameNames(asking)("self") is future:
            return asking.f_back
    return None

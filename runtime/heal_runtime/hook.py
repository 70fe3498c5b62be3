"""An error leaves an instrumented statement: it passes, or its frame gets a turn at it."""

from __future__ import annotations

import atexit
import sys
from _thread import _local
from contextlib import nullcontext
from types import FrameType
from typing import TYPE_CHECKING, Callable, Hashable

from heal_runtime import debugger, episodes, link
from heal_runtime.config import RunConfig
from heal_runtime.episodes import Episodes
from heal_runtime.interruptions import Interruptions
from heal_runtime.loading import sources
from heal_runtime.mechanisms import Resume, Spot
from heal_runtime.notices import say_once
from heal_runtime.own_imports import own_modules
from heal_runtime.predict import Fate, declared, memory, predict
from heal_runtime.room import room_on_stack
from heal_runtime.unhealed import Unhealed
from heal_runtime.untraced import untraced
from heal_runtime.watch.guard import Guard

if TYPE_CHECKING:
    from heal_runtime.turns import Turns


class _ThreadState(_local):
    busy = False  # errors in code that a heal or an inspection calls do not pause


class Hook:
    def __init__(self, config: RunConfig) -> None:
        self._config = config
        declared.names.update(config.boundaries)
        self._thread = _ThreadState()
        self._episodes = Episodes()
        self._unhealed = Unhealed()
        self._turns: Turns | None = None
        self._guard = Guard(config)
        atexit.register(self._episodes.clear)
        if config.debugging:
            debugger.install(self._repeats_pause)

    def __call__(
        self,
        frame: FrameType,
        error: Exception,
        place: Hashable,
        find_spot: Callable[[], Spot | None],
    ) -> Resume | None:
        thread = self._thread
        if thread.busy:
            return None
        with Interruptions() as signals:
            thread.busy = True
            # Nobody could decide such a pause, and other tasks and threads would time out in it.
            # A rehearsal still wants to hear of every error that may follow its heal.
            doubt_passes = self._config.is_unattended and link.director is None
            try:
                try:
                    fate, passes, native_caller = predict(frame, error, place, doubt_passes)
                except RecursionError:
                    room = room_on_stack(frame)
                    # Native calls count towards the limit too, and then no room is made.
                    if isinstance(error, RecursionError) or not room.is_tight:
                        raise
                    with room:
                        fate, passes, native_caller = predict(frame, error, place, doubt_passes)
                if fate is Fate.HANDLED or sys.is_finalizing() or episodes.is_test_failure(error):
                    memory.let_pass(error, passes)
                    return None
                watch, in_doubt = self._guard.watch, fate is Fate.UNDECIDED
                if in_doubt and doubt_passes:
                    self._unhealed.note(error, native_caller)
                    memory.let_pass(error, passes)
                    return None
                if doubt_passes and self._episodes.find(error) is None:
                    self._unhealed.explain(error)
                with room_on_stack(frame), watch.looking_away() if watch else nullcontext():
                    resume = self._prepared().take(frame, error, in_doubt, find_spot, signals)
                episode = self._episodes.find(error) if resume is None else None
                if episode is not None and episode.is_declined(in_doubt):
                    memory.let_pass(error, passes)
                return resume
            except RecursionError:
                if memory.OVERFLOWS_ONCE and not isinstance(error, RecursionError):
                    raise
                return None  # a caller has more room
            except Exception as failure:
                say_once(f"could not pause, so the program's error goes on: {failure!r}")
                return None
            finally:
                thread.busy = False

    def _prepared(self) -> Turns:
        if self._turns is None:
            with own_modules(), untraced(self._config.debugging):
                from heal_runtime.turns import Turns

                self._turns = self._turns or Turns(self._config, self._episodes, self._guard)
        return self._turns

    def _repeats_pause(self, frame: FrameType, error: BaseException, as_raised: bool) -> bool:
        """Whether this error has paused or, if it was only just raised, is about to."""
        if isinstance(error, SystemExit) and self._guard.is_stopped():
            return True
        if self._episodes.find(error) is not None:
            return True
        if not (as_raised and isinstance(error, Exception) and sources.holds(frame)):
            return False
        is_handled = predict(frame, error).fate is Fate.HANDLED
        return not is_handled and not episodes.is_test_failure(error)

"""Feed the tracker from this Python's events, from a heal until nothing tainted is left."""

from __future__ import annotations

import ast
import os
from _thread import RLock, _local
from contextlib import contextmanager
from time import monotonic
from types import CodeType, FrameType
from typing import Any, Callable, Iterator

from heal_guard.effects.custom import protected_name
from heal_guard.flow.outline import Outline, Scope
from heal_guard.taint.host import Host, Reached
from heal_guard.taint.tracker import Tracker
from heal_guard.taint.values import Taint
from heal_runtime.config import HEAL_FILE, RunConfig
from heal_runtime.describe import relative_path
from heal_runtime.instrument.compiler import PATCHING
from heal_runtime.loading import sources
from heal_runtime.mechanisms import Spot
from heal_runtime.predict.regions import position_of
from heal_runtime.state import frames
from heal_runtime.watching.gate import Gate
from heal_runtime.watching.observer import Observer

if PATCHING:
    from heal_runtime.watching.monitored import Events
else:
    from heal_runtime.watching.profiled import Events  # type: ignore[assignment]

_RAISES = bool(os.environ.get("HEAL_LSP_RAISES"))  # the tests want to see our own errors
_SOON_SECONDS, _LONGEST_LINGER = 0.05, 5000


class _Thread(_local):
    is_busy = False  # in our own code, whose events are not the program's


class _Away:
    def __init__(self, thread: _Thread) -> None:
        self._thread, self._was_busy = thread, thread.is_busy

    def __enter__(self) -> None:
        self._thread.is_busy = True

    def __exit__(self, *error: object) -> None:
        self._thread.is_busy = self._was_busy


class Watch(Host):
    heal_file, sees_running_threads = HEAL_FILE, PATCHING

    def __init__(self, config: RunConfig, allowed: set[tuple[str, int, str]]) -> None:
        self.policy, self.thread = config.policy, _Thread()
        self.gate = Gate(config, allowed, self._hold)
        self.tracker = Tracker(self)
        self._outlines: dict[str, Outline] = {}
        self._events = Events(self)
        self._switching = RLock()
        self._is_on, self._stopped_at, self._linger = False, -_SOON_SECONDS, 0

    @contextmanager
    def healing(self, spot: Spot, code: str) -> Iterator[Observer]:
        was_busy = self.thread.is_busy
        with self._switching:
            self.tracker.heals += 1
            if not self._is_on:
                self._is_on = True
                self._events.start()
                # Switching events costs milliseconds, so stay on while heals come thick and fast.
                is_soon = monotonic() - self._stopped_at < _SOON_SECONDS
                self._linger = min(2 * self._linger + 100, _LONGEST_LINGER) if is_soon else 0
            self.tracker.lingering = self._linger
        self._events.attend()
        observer = Observer(self, spot, code)
        self.thread.is_busy = False
        try:
            yield observer
        finally:
            observer.close()
            self.thread.is_busy = was_busy
            self.tracker.thread.heal = self.gate.thread.refusals = None
            self.tracker.heals -= 1

    def looking_away(self) -> _Away:
        """While we work, or the thread is paused and runs the program's code only to inspect it."""
        return _Away(self.thread)

    def guarded(self, work: Callable[..., Any], *arguments: Any) -> Any:
        """If we fail, taint may have been lost, so the next protected operation is asked about."""
        with self.looking_away():
            try:
                return work(*arguments)
            except Exception as error:
                self.lose(error)
                return None

    def lose(self, error: Exception) -> None:
        if _RAISES and not isinstance(error, RecursionError):
            __import__("traceback").print_exc()
        why = f"the guard lost track ({type(error).__name__}), so anything may depend on a heal"
        self.tracker.lost = self.tracker.lost or Taint(None, "", 0, why)
        self.tracker.rest.wake()

    def _hold(self) -> None:
        """The program is stopped: it gets no further, whatever it catches."""
        self.tracker.is_holding = True
        self.tracker.rest.wake()

    def outline(self, path: str) -> Outline | None:
        source = sources.by_path.get(path)
        if source is not None and source.id not in self._outlines:
            self._outlines[source.id] = Outline(source.index.tree)
        return self._outlines[source.id] if source else None

    def is_in_scope(self, path: str) -> bool:
        return path in sources.by_path

    def is_own(self, frame: FrameType) -> bool:
        return frames.is_ours(frame)

    def protected_name(self, code: CodeType, scope: Scope) -> str:
        path = code.co_filename
        return protected_name(scope, relative_path(path), sources.by_path[path].lines, self.policy)

    def calls_at(self, frame: FrameType) -> list[ast.Call]:
        statement = position_of(frame).statement
        return [n for n in ast.walk(statement) if isinstance(n, ast.Call)] if statement else []

    def decide(self, reached: Reached) -> None:
        if reached.taint is self.tracker.lost and self.policy.action(
            reached.kind, reached.name
        ) in ("allow", "warn"):
            return
        self.gate.decide(reached)

    def is_passed(self, kind: str, name: str, frame: FrameType, line: int) -> bool:
        return (frame.f_code.co_filename, line, kind, name) in self.gate.passed

    def restart_events(self, everywhere: bool = False) -> None:
        self._events.restart(everywhere)

    def end(self) -> None:
        """Python is about to exit. What we hold must be freed, or files stay unflushed."""
        self.stop_events(is_final=True)

    def stop_events(self, is_final: bool = False) -> None:
        with self._switching:
            if self._is_on and (is_final or not self.tracker.must_go_on):
                self._is_on, self._stopped_at = False, monotonic()
                self._events.stop()
                self.tracker.reset()

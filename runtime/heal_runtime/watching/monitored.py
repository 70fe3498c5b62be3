"""The tracker's events on 3.12 and later, from `sys.monitoring`."""

from __future__ import annotations

import sys
from _thread import RLock
from functools import partial
from sys import _getframe
from types import BuiltinFunctionType, CodeType, MethodDescriptorType
from typing import TYPE_CHECKING, Any, Callable

from heal_guard.flow.outline import Step
from heal_guard.protected.lookup import OPERATIONS, package_of, receiver_of
from heal_guard.resolve import UNKNOWN
from heal_guard.taint import arrivals, departures
from heal_guard.taint.activation import Unit
from heal_runtime.state.frames import read_locals
from heal_runtime.watching.entries import entries_of

if TYPE_CHECKING:
    from heal_runtime.watching.watch import Watch

_monitoring: Any = getattr(sys, "monitoring", None)
_TOOL_IDS = (3, 4, 5, 2)  # a debugger has 0, and coverage 1
_DISABLE = getattr(_monitoring, "DISABLE", None)


class Events:
    def __init__(self, watch: Watch) -> None:
        self._watch, self._tracker, self._thread = watch, watch.tracker, watch.thread
        self._stopper = watch.gate.stopper
        self._entries: dict[int, tuple[Unit, dict[int, Step]]] = {}
        self._lending = RLock()
        self._tool = next(each for each in _TOOL_IDS if _monitoring.get_tool(each) is None)
        _monitoring.use_tool_id(self._tool, "heal-lsp guard")
        events = _monitoring.events
        callbacks = {
            events.PY_START: self._on_start,
            events.PY_RESUME: self._on_resume,
            events.PY_THROW: self._on_throw,
            events.PY_RETURN: partial(self._on_leaving, departures.on_return),
            events.PY_YIELD: partial(self._on_leaving, departures.on_yield),
            events.PY_UNWIND: self._on_unwind,
            events.CALL: self._on_call,
        }
        self._everywhere = sum(callbacks)
        for event, callback in {**callbacks, events.INSTRUCTION: self._on_instruction}.items():
            _monitoring.register_callback(self._tool, event, callback)

    def start(self) -> None:
        for frame in self._tracker.running_frames():
            self._unit(frame.f_code)
        _monitoring.set_events(self._tool, self._everywhere)
        self.restart()

    def attend(self) -> None:
        """Every thread has events already."""

    def restart(self) -> None:
        _monitoring.restart_events()

    def stop(self) -> None:
        _monitoring.set_events(self._tool, 0)
        entries, self._entries = self._entries, {}
        for unit, _ in list(entries.values()):
            _monitoring.set_local_events(self._tool, unit.code, 0)

    def _unit(self, code: CodeType) -> Unit | None:
        entry = self._entries.get(id(code))
        if entry is not None:
            return entry[0]
        unit = self._tracker.unit_of(code)
        if unit is not None and code.co_name != "<genexpr>":
            self._entries[id(code)] = unit, entries_of(unit)
            self._watch_instructions(code)
        return unit

    def _watch_instructions(self, code: CodeType) -> None:
        """CPython drops a lone tool's instruction events when a second tool, such as a debugger,
        comes to the same code. It keeps them if two tools have been there from the start."""
        event = _monitoring.events.INSTRUCTION
        with self._lending:
            second = next(
                (each for each in _TOOL_IDS[::-1] if _monitoring.get_tool(each) is None), None
            )
            if second is not None:
                _monitoring.use_tool_id(second, "heal-lsp guard")
                _monitoring.set_local_events(second, code, event)
            _monitoring.set_local_events(self._tool, code, event)
            if second is not None:
                _monitoring.set_local_events(second, code, 0)
                _monitoring.free_tool_id(second)

    def _on_instruction(self, code: CodeType, offset: int) -> object:
        unit, entries = self._entries.get(id(code), (None, {}))
        step = entries.get(offset)
        if unit is None or step is None:
            return _DISABLE
        if self._thread.is_busy:
            return None
        try:
            frame = _getframe(1)
            if self._stopper.is_stopped:
                self._stopper.hold(frame)
            is_idle = self._tracker.on_step(frame, unit, step)
            if sys.version_info < (3, 13) and unit.is_function:
                read_locals(frame)  # which drops the copy that would keep values alive
        except Exception as error:
            self._watch.lose(error)
            return None
        return _DISABLE if is_idle else None

    def _tell(self, work: Callable[..., None], *arguments: Any) -> None:
        if not self._thread.is_busy:
            self._watch.guarded(work, *arguments)

    def _on_start(self, code: CodeType, offset: int) -> object:
        try:
            unit, tracker, frame = self._unit(code), self._tracker, _getframe(1)
            if unit is None:
                package = package_of(frame.f_globals.get("__name__"))
                if not OPERATIONS.may_hold(package, code.co_name):
                    return _DISABLE
                self._tell(tracker.sentry.on_library, frame)
            elif code.co_name == "<genexpr>" or tracker.rest.is_start_cold(unit):
                return _DISABLE
            else:
                self._tell(arrivals.on_start, tracker, frame, unit)
        except Exception as error:
            self._watch.lose(error)
        return None

    def _on_resume(self, code: CodeType, offset: int, depth: int = 1) -> object:
        try:
            unit, tracker = self._unit(code), self._tracker
            if unit is None or code.co_name == "<genexpr>" or tracker.rest.is_start_cold(unit):
                return _DISABLE
            self._tell(arrivals.on_resume, tracker, _getframe(depth), unit)
        except Exception as error:
            self._watch.lose(error)
        return None

    def _on_throw(self, code: CodeType, offset: int, error: BaseException) -> None:
        self._on_resume(code, offset, depth=2)

    def _on_leaving(self, work: Callable[..., None], code: CodeType, _: int, value: Any) -> object:
        try:
            unit, tracker = self._tracker.unit_of(code), self._tracker
            if unit is None or tracker.rest.is_cold(unit):
                return _DISABLE
            self._tell(work, tracker, _getframe(1), unit, value)
        except Exception as error:
            self._watch.lose(error)
        return None

    def _on_unwind(self, code: CodeType, offset: int, error: BaseException) -> None:
        if id(code) in self._entries and not self._thread.is_busy:
            self._watch.guarded(departures.on_unwind, self._tracker, _getframe(1))

    def _on_call(self, code: CodeType, offset: int, function: Any, first: Any) -> object:
        try:
            tracker, is_method = self._tracker, type(function) is MethodDescriptorType
            is_native = is_method or issubclass(type(function), BuiltinFunctionType)
            is_listed = is_native and function.__name__ in OPERATIONS.names
            unit = tracker.unit_of(code)
            if unit is None:
                if not is_listed:
                    return _DISABLE
            elif tracker.rest.is_resting and tracker.rest.is_idle_at(unit, _getframe(1).f_lineno):
                return _DISABLE
            if is_listed and not self._thread.is_busy:
                receiver = first if is_method else receiver_of(function)
                first = UNKNOWN if is_method or first is _monitoring.MISSING else first
                tracker.sentry.on_native(_getframe(1), function, receiver, first)
        except Exception as error:
            self._watch.lose(error)
        return None

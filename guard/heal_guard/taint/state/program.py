"""The program's code and stacks: what is in scope, and whose frame is whose.

The tracker makes one when it is made, and keeps it when tracking stops and begins again.
"""

from __future__ import annotations

import sys
from _thread import _local, get_ident
from types import CodeType, FrameType
from typing import Any, Iterator, NamedTuple

from heal_guard.resolve import file_of
from heal_guard.taint import budget
from heal_guard.taint.host import Host
from heal_guard.taint.state.frames import Unit


class Thread(_local):
    heal: Any = None  # the `HealRun`, while it runs a heal


class Way(NamedTuple):
    """From a frame up to the program's nearest."""

    owner: FrameType | None
    libraries: list[FrameType]  # in between, innermost first
    is_from_heal: bool = False
    is_ours: bool = False


class Program:
    def __init__(self, host: Host, work: budget.Budget) -> None:
        self.host = host
        self.budget = work
        self.thread = Thread()
        self._units: dict[int, tuple[CodeType, Unit | None]] = {}

    def unit_of(self, code: CodeType) -> Unit | None:
        """None for a library's code, and for a comprehension's, which is part of its step."""
        entry = self._units.get(id(code))
        if entry is None:
            outline = self.host.outline(code.co_filename)
            scopes = outline.scopes(code.co_name, code.co_firstlineno) if outline else []
            unit = Unit(code, outline, scopes) if outline and scopes else None
            if unit is not None:
                unit.protected_as = self.host.protected_name(code, scopes[0])
            if len(self._units) > 50_000:  # code that is made on the fly
                self._units = {key: each for key, each in list(self._units.items()) if each[1]}
            entry = self._units[id(code)] = code, unit
        return entry[1]

    def is_in_scope(self, code: CodeType) -> bool:
        return self.host.is_in_scope(code.co_filename)

    def is_programs_class(self, kind: type) -> bool:
        return self.host.is_in_scope(file_of(kind))

    def running_frames(self) -> Iterator[FrameType]:
        for frame in all_frames():
            self.budget.spend(budget.EVENT)
            if self.is_in_scope(frame.f_code) and frame.f_code.co_name != "<genexpr>":
                if self.unit_of(frame.f_code):
                    yield frame

    def way_up(self, frame: FrameType | None) -> Way:
        libraries: list[FrameType] = []
        is_ours = False
        while frame is not None:
            self.budget.spend(budget.MEMBER)
            code = frame.f_code
            if self.unit_of(code) is not None:
                if code.co_name != "<genexpr>" or not self.is_part_of_its_step(frame):
                    return Way(frame, libraries, False, is_ours)
            elif code.co_filename == self.host.heal_file:
                return Way(None, libraries, self.thread.heal is not None, self.thread.heal is None)
            elif self.host.is_own(frame):
                is_ours = True
            elif not self.is_in_scope(code):
                libraries.append(frame)
            frame = frame.f_back
        return Way(None, libraries, False, is_ours)

    def is_part_of_its_step(self, frame: FrameType) -> bool:
        """Whether a generator expression is being run by the statement that it is written in."""
        code, outer = frame.f_code, frame.f_back
        while outer is not None and (
            self.unit_of(outer.f_code) is None or outer.f_code.co_name == "<genexpr>"
        ):
            outer = outer.f_back
        if outer is None or outer.f_code.co_filename != code.co_filename:
            return False
        unit = self.unit_of(outer.f_code)
        step = unit.step_at(outer.f_lineno or 0) if unit else None
        if step is None or step.kind == "for":
            return False  # a loop runs it between other statements
        return step.first_line <= code.co_firstlineno <= step.last_line


def all_frames() -> Iterator[FrameType]:
    """Those of every thread's stack."""
    tops = sys._current_frames()
    # A frame that holds itself outlives its call, and keeps the program's frames alive too.
    tops[get_ident()] = sys._getframe(1)
    while tops:
        frame: FrameType | None = tops.popitem()[1]
        while frame is not None:
            yield frame
            frame = frame.f_back

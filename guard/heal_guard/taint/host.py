"""What the tracker needs from the runtime that it lives in."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from types import CodeType, FrameType
from typing import Any

from heal_guard.flow.outline import Outline, Scope
from heal_guard.policy import Policy
from heal_guard.taint.values import Taint


@dataclass
class Reached:
    """A protected operation that is about to run, and depends on a heal."""

    kind: str
    name: str
    frame: FrameType  # the program's own, that makes the call
    line: int
    arguments: list[tuple[str, Any]]  # keyword or "", and a value that may be `UNKNOWN`
    taint: Taint
    is_by_heal: bool


class Host:
    policy: Policy
    sees_running_threads: bool  # or else a thread has no call events until its next step
    heal_file: str  # the `co_filename` of a running heal

    def outline(self, path: str) -> Outline | None:
        """None for a file that is not in scope."""
        raise NotImplementedError

    def is_in_scope(self, path: str) -> bool:
        raise NotImplementedError

    def is_own(self, frame: FrameType) -> bool:
        raise NotImplementedError

    def protected_name(self, code: CodeType, scope: Scope) -> str:
        """The function's dotted name, if the developer protected it."""
        raise NotImplementedError

    def calls_at(self, frame: FrameType) -> list[ast.Call]:
        """The calls on the line that a library's frame is at."""
        raise NotImplementedError

    def decide(self, reached: Reached) -> None:
        """Raises if the operation must not run."""
        raise NotImplementedError

    def is_passed(self, kind: str, name: str, frame: FrameType, line: int) -> bool:
        """Whether this operation is allowed here, and recorded already."""
        raise NotImplementedError

    def stop_events(self) -> None:
        raise NotImplementedError

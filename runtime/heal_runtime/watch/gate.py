"""A protected operation was reached: let it pass, ask about it, or stop the program.

A held operation answers these messages:

describe            -> the operation
allow {for_site}    -> {status}
decline             -> {status}
"""

from __future__ import annotations

import os
import threading
from _thread import _local
from types import FrameType
from typing import Callable

from heal_guard.taint.host import Reached
from heal_runtime import debugger, describe
from heal_runtime.config import RunConfig
from heal_runtime.episodes import new_id
from heal_runtime.healing.limits import Stop
from heal_runtime.link import LinkClosed, Message
from heal_runtime.notices import say_once
from heal_runtime.state import frames
from heal_runtime.state.values import Renderer
from heal_runtime.watch.stopping import Stopper

_CALLERS_WITH_SECRETS = 6
_LONGEST_RECEIVER = 120


class ProtectedOperation(Exception):
    """What the debugger shows at a held operation. It is never raised."""


class _Thread(_local):
    refusals: list[Message] | None = None  # while a heal runs


class Gate:
    def __init__(
        self, config: RunConfig, allowed: set[tuple[str, int, str]], on_stop: Callable[[], None]
    ) -> None:
        self._config, self._allowed, self.thread = config, allowed, _Thread()
        self.stopper = Stopper(config.record, on_stop)
        self._passed: set[tuple[str, int, str, str, bool]] = set()  # and recorded as allowed
        self._asking = threading.RLock()

    def is_allowed(self, path: str, line: int, kind: str) -> bool:
        """Whether a person has allowed this site for the rest of the run."""
        return (os.path.abspath(path), line, kind) in self._allowed

    def has_passed(
        self, frame: FrameType, line: int, kind: str, name: str, is_output: bool
    ) -> bool:
        """Whether such an operation is allowed here, and recorded already."""
        return (frame.f_code.co_filename, line, kind, name, is_output) in self._passed

    def decide(self, reached: Reached) -> bool:
        """Returns whether a person was asked, and allowed it. Raises if it must not run."""
        path, line, kind = reached.frame.f_code.co_filename, reached.line, reached.kind
        if self.has_passed(reached.frame, line, kind, reached.name, reached.is_output):
            return False
        action = self._config.policy.action(kind, reached.name, reached.is_output)
        operation = {**_described(reached), "action": action}
        if action == "ask" and self.thread.refusals is None:
            # Another thread's answer may settle this too.
            with debugger.turn(self._config.debugging), self._asking:
                if not self.is_allowed(path, line, kind) and not self.stopper.is_stopped:
                    held = self._ask(operation, reached)
                    if held.for_site:
                        self._allowed.add((os.path.abspath(path), line, kind))
                    if not held.is_allowed:
                        self.stopper.stop()
                    return True
        if action in ("allow", "warn") or (action == "ask" and self.is_allowed(path, line, kind)):
            self._passed.add((path, line, kind, reached.name, reached.is_output))
            self._tell(operation, "allowed")
            return False
        if self.thread.refusals is not None:
            self.thread.refusals.append(operation)
            raise Stop
        self._tell(operation, "blocked")
        return self.stopper.stop()

    def _tell(self, operation: Message, outcome: str) -> None:
        try:
            hello = {"event": "reached", "operation": operation, "outcome": outcome}
            link = self._config.link.connect(hello)
        except LinkClosed:
            _say_unheard(operation, outcome)
            return
        try:
            link.receive()  # the other side hangs up once it has told the user
        except LinkClosed:
            link.close()

    def _ask(self, operation: Message, reached: Reached) -> Held:
        held, config = Held(operation), self._config
        try:
            if config.debugging and not debugger.is_attached():
                raise LinkClosed("no debugger")
            hello = {
                "event": "held",
                "key": held.key,
                "path": operation["path"],
                "operation": operation,
            }
            link = config.link.connect(hello)
        except LinkClosed:
            _say_unheard(operation, "blocked")
            return held
        try:
            if config.debugging:
                why = ProtectedOperation(f"{operation['call']} depends on a heal ({reached.kind})")
                debugger.serve(held, link, why, reached.frame, reached.line)
            while not held.over:
                link.send(held.handle(link.receive()))
            link.receive()
        except (LinkClosed, KeyboardInterrupt):
            if not held.over:
                _say_unheard(operation, "blocked")
        finally:
            link.close()
        return held


class Held:
    def __init__(self, operation: Message) -> None:
        self.key, self._operation = new_id(), operation
        self.over = self.is_allowed = self.for_site = False

    def handle(self, message: Message) -> Message:
        kind = message.get("type")
        if kind == "describe":
            return self._operation
        if kind not in ("allow", "decline"):
            return {"status": "refused", "reason": f"there is no message of type {kind!r}"}
        self.over, self.is_allowed = True, kind == "allow"
        self.for_site = self.is_allowed and bool(message.get("for_site"))
        return {"status": "allowed" if self.is_allowed else "declined"}


def _described(reached: Reached) -> Message:
    frame = reached.frame
    stack = [frame, *frames.callers(frame)][:_CALLERS_WITH_SECRETS]
    redactor = describe.redactor_for([describe.StackEntry(0, each, 0) for each in stack])
    renderer, path = Renderer(redactor, limit=200), frame.f_code.co_filename
    is_secret = reached.kind == "credential"
    shown = [
        (name, "..." if is_secret and name != "key" else renderer.text(value, name))
        for name, value in reached.arguments
    ]
    # A connection or a data frame is named by the call already, and its members would be noise.
    receivers = (text for name, text in shown if name == "self")
    receiver = "".join(f" on {text}" for text in receivers if len(text) <= _LONGEST_RECEIVER)
    listed = ", ".join(f"{name}={text}" if name else text for name, text in shown if name != "self")
    trail = [
        {
            "path": os.path.abspath(each.path) if each.path else "",
            "line": each.line,
            "text": redactor.text(each.text),
            "site": f"{describe.relative_path(each.path)}:{each.line}" if each.path else "",
        }
        for each in reached.taint.steps()
    ]
    return {
        "kind": reached.kind,
        "name": reached.name,
        "site": f"{describe.relative_path(path)}:{reached.line}",
        "path": os.path.abspath(path),
        "line": reached.line,
        "call": f"{reached.name}({listed}){receiver}",
        "trail": trail,
        "stage": "dynamic",
        "is_definite": True,
        "is_by_heal": reached.is_by_heal,
        "is_output": reached.is_output,
        "is_untracked": reached.is_untracked,
        "process": os.getpid(),
    }


def _say_unheard(operation: Message, outcome: str) -> None:
    if outcome == "blocked":
        say_once(
            f"stopped before {operation['call']} at {operation['site']}: "
            "it depends on a heal, and nobody can be asked"
        )

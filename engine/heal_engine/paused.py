"""The engine's handle on a paused thread: at a crash, or at a protected operation."""

import threading
from collections.abc import Sequence
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from heal_engine.heal import Heal
from heal_engine.messages import Crash, Operation, Redacted, Reply
from heal_runtime.link import Connection, LinkClosed, Message
from heal_static.snapshot import Snapshot

Model = TypeVar("Model", bound=BaseModel)


class CrashGone(Exception):
    """The program is no longer paused here: it ended, was interrupted, or was continued."""


class Paused:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._lock = threading.Lock()
        self.over = False
        self.cancelled = threading.Event()  # the user has stopped waiting; the program stays paused

    def describe(self) -> Crash:
        return self._ask(Crash, {"type": "describe"})

    def inspect(self, expression: str, frame: int = 0) -> Reply:
        return self._ask(Reply, {"type": "inspect", "code": expression, "frame": frame})

    def redact(self, text: str) -> str:
        """Take out secrets, including values that only the program knows to be secret."""
        return self._ask(Redacted, {"type": "redact", "text": text}).text

    def check(self, heal: Heal) -> Reply:
        return self._ask(Reply, {"type": "check", "code": heal.code})

    def snapshot(self, heal: Heal) -> Snapshot:
        return self._ask(Snapshot, {"type": "snapshot", "code": heal.code})

    def operation(self) -> Operation:
        return self._ask(Operation, {"type": "describe"})

    def allow(self, for_site: bool) -> None:
        self._ask(Reply, {"type": "allow", "for_site": for_site})
        self.over = True

    def apply(
        self,
        heal: Heal,
        *,
        reuse: bool,
        keep_loops: bool,
        tries: int,
        allow: Sequence[Operation] = (),
    ) -> Reply:
        sites = [(each.path, each.line, each.kind) for each in allow]
        terms = {"reuse": reuse, "keep_loops": keep_loops, "tries": tries, "allow": sites}
        reply = self._ask(
            Reply, {"type": "apply", "code": heal.code, "label": heal.label(), **terms}
        )
        self.over = reply.status in ("healed", "passed")
        return reply

    def decline(self) -> None:
        if not self.over:
            self.over = True
            try:
                self._ask(Reply, {"type": "decline"})
            except CrashGone:
                pass

    def is_gone(self) -> bool:
        """Whether the program has left the pause by itself. Does not wait."""
        if not self.over and self._lock.acquire(blocking=False):
            try:
                self.over = self._connection.has_ended()
            finally:
                self._lock.release()
        return self.over

    def is_abandoned(self) -> bool:
        """Whether there is no more point in working on a heal."""
        return self.cancelled.is_set() or self.is_gone()

    def close(self) -> None:
        self.over = True
        self._connection.close()

    def _ask(self, model: type[Model], message: Message) -> Model:
        try:
            with self._lock:
                return model.model_validate(self._connection.request(message))
        except (LinkClosed, ValidationError) as error:
            self.over = True
            raise CrashGone(str(error)) from error

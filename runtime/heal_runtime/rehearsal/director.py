"""In the copy: take the engine's place on the link, and tell the real process what happens."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import posix
import sys
from json import dumps
from types import FrameType
from typing import TYPE_CHECKING, Any, NoReturn

from heal_runtime import debugger, describe, link
from heal_runtime.judging import course
from heal_runtime.link import LinkClosed, Message
from heal_runtime.rehearsal import likeness
from heal_runtime.rehearsal.attempts import Attempts
from heal_runtime.rehearsal.changes import Before
from heal_runtime.rehearsal.inspection import FreeInspector
from heal_runtime.rehearsal.progress import Progress
from heal_runtime.rehearsal.repeats import repeats
from heal_runtime.rehearsal.sequel import Sequel
from heal_runtime.rehearsal.trial import trial
from heal_runtime.state.error_text import error_message

if TYPE_CHECKING:
    from heal_runtime.crash import Crash

_MOST_OPERATIONS = 20


class Director:
    """It applies the heals of `after` to one pause each. At the next pause it answers the
    request's `messages`, or else applies its `code` and lets the program run on."""

    inspector = FreeInspector

    def __init__(self, crash: Crash, request: Message, pipe: int) -> None:
        self._request, self._pipe, self._redactor = request, pipe, crash.redactor
        self.is_watching: bool = request.get("watch", False)
        self._is_judged: bool = request.get("is_judged", False)
        self._earlier = list(request.get("after", ()))
        self._next: Message | None = {"type": "rehearse"}
        self._restore = likeness.remember()
        self._attempts = Attempts(self._redactor, self._at_the_fence)
        self._progress = Progress(self._tell, self.end, self._fail)
        self._healed: str | None = None  # the crash that `code` was applied to
        self._operations = 0
        self._sequel: Sequel | None = None

    def begin(self) -> None:
        link.divert(self)
        _signal.set_wakeup_fd(-1)
        self._attempts.listen()
        self._restore()
        debugger.let_go()
        self._tell(is_fenced=True)

    def hear(self, message: Message) -> None:
        event = message.get("event")
        if event == "paused":
            self._next = {"type": "rehearse"}
        elif event == "reused" and self._sequel and message["status"] == "healed":
            self._sequel.dropped_again()
        elif event in ("held", "reached"):
            self._operations += 1
            if self._healed and self._operations <= _MOST_OPERATIONS:
                self._tell(operations=[message["operation"]])
            if message.get("outcome") == "blocked":
                self.end(ended="guard")
            self._next = {"type": "allow", "for_site": True} if event == "held" else None

    def answer(self) -> Message:
        message, self._next = self._next, None
        if message is None:
            raise LinkClosed("the director has nothing more")
        return message

    def take(self, crash: Crash) -> Message:
        """The copy is paused: still at the first crash, or at a later one."""
        try:
            self._take(crash)
        except BaseException as error:
            self.end(ended="lost", reason=repr(error))
        return {}

    def _take(self, crash: Crash) -> None:
        if self._healed:
            # The program has gone on, and may hold secrets that are new.
            self._redactor.learn_all(crash.redactor)
            self._fail(crash.error, crash.summary()["site"], crash.episode.id == self._healed)
        likeness.silence_tools()
        if self._earlier:
            self._apply(crash, self._earlier.pop(0))
            self._progress.follow(crash, is_rehearsed=False)
        elif "messages" in self._request:
            for message in self._request["messages"]:
                self._tell(replies=[_reply(crash, message)])
            self.end(ended="finished")
        else:
            before = Before(crash, self._request["code"])
            self._apply(crash, self._request["code"], self._request.get("label"))
            self._healed = crash.episode.id
            findings = crash.judge.findings() if crash.judge and self._is_judged else {}
            self._tell(changes=before.changes(), is_applied=True, **findings)
            self._progress.follow(crash, is_rehearsed=True)
            if findings.get("drops") and not findings["never_dropped"]:
                self._watch_the_next_items(crash)

    def _watch_the_next_items(self, crash: Crash) -> None:
        turn = course.turn_of(crash.spot, crash.error)
        if turn is not None and isinstance(crash.error, KeyError):
            self._sequel = Sequel(turn, self._tell)
            self._sequel.begin()

    def _apply(self, crash: Crash, code: str, label: Message | None = None) -> None:
        terms = {"reuse": True, "keep_loops": self._request.get("keep_loops", False)}
        terms["repeats"] = "seen" if self._is_judged else "any"
        reply = crash.handle({"type": "apply", "code": code, "label": label, **terms})
        if not crash.over:
            self.end(ended=reply["status"], reason=reply["reason"], operations=reply["operations"])

    def _fail(self, error: BaseException, site: str, is_same: bool = False) -> NoReturn:
        message = error_message(error, self._redactor)
        facts = {"site": site, "error": type(error).__name__, "message": message}
        self.end(ended="error", next_error={**facts, "is_same": is_same})

    def _at_the_fence(self, attempt: str, frame: FrameType | None) -> NoReturn:
        site = frame and f"{describe.relative_path(frame.f_code.co_filename)}:{frame.f_lineno}"
        self.end(ended="fence", reason=attempt, site=site or "")

    def _tell(self, **news: Any) -> None:
        line = dumps(news).encode() + b"\n"
        while line:
            line = line[posix.write(self._pipe, line) :]

    def end(self, **news: Any) -> NoReturn:
        try:
            sys.setprofile(None)
            # Runs the handler of a SIGSYS that is pending. That, and not its sequel, is the end.
            _signal.pthread_sigmask(_signal.SIG_BLOCK, [])
            self._tell(**news)
        finally:
            posix._exit(0)


def _reply(crash: Crash, message: Message) -> Message:
    if message["type"] == "trial":
        return trial(crash, message["code"], message["in_full"])
    if message["type"] == "repeats":
        return repeats(crash, message["code"])
    return crash.handle(message)

"""Keep each error's entry in the report up to date as its turns go by."""

from dataclasses import replace

from pydantic import BaseModel

from heal_engine.heal import Heal, Mark
from heal_engine.messages import Summary
from heal_engine.report import Attempt, Entry, Outcome, Report
from heal_runtime.link import Message


class _Label(BaseModel):
    reason: str
    mark: Mark
    healer: str


class _Reused(BaseModel):
    crash: Summary
    status: str
    code: str
    label: _Label | None


class Recorder:
    def __init__(self, report: Report) -> None:
        self._report = report

    def hear(self, hello: Message) -> None:
        """Take note of the first message on a link: a pause, or a heal that was reused."""
        if hello.get("event") == "paused":
            self._paused(Summary.model_validate(hello.get("crash")))
            return
        event = _Reused.model_validate(hello)
        if event.label is None or self._report.get(event.crash.id) is None:
            self._paused(event.crash)
        if event.label is not None:
            self.applied(event.crash, Heal(event.code, **event.label.model_dump()), event.status)

    def _paused(self, crash: Summary) -> None:
        """Until something better is recorded, the error goes on."""
        entry = self._report.get(crash.id)
        if entry is None:
            entry = Entry(crash.site, crash.raised_at, crash.error)
        elif entry.outcome == "healed":  # and yet here it is again
            attempt = Attempt(entry.heal or "", "the error came back after it")
            attempts = tuple(dict.fromkeys([*entry.attempts, attempt]))
            entry = replace(entry, outcome="failed", reason=attempt.result, attempts=attempts)
        self._report.put(crash.id, replace(entry, may_be_handled=crash.may_be_handled))

    def rejected(self, crash: Summary, heal: Heal, outcome: Outcome, why: str) -> None:
        entry = self._entry(crash)
        attempts = tuple(dict.fromkeys([*entry.attempts, Attempt(heal.code, why)]))
        if outcome != "declined":
            entry = replace(_with_heal(entry, heal), outcome=outcome, reason=why)
        self._report.put(crash.id, replace(entry, attempts=attempts))

    def applied(self, crash: Summary, heal: Heal, status: str) -> None:
        entry = self._entry(crash)
        if status == "passed":
            self.declined(crash, "it was passed to a caller")
        else:
            self._report.put(
                crash.id, replace(_with_heal(entry, heal), site=crash.site, outcome="healed")
            )

    def declined(self, crash: Summary, why: str) -> None:
        entry = self._entry(crash)
        if entry.outcome == "declined":
            self._report.put(crash.id, replace(entry, reason=why))

    def _entry(self, crash: Summary) -> Entry:
        return self._report.get(crash.id) or Entry(crash.site, crash.raised_at, crash.error)


def _with_heal(entry: Entry, heal: Heal) -> Entry:
    return replace(
        entry,
        heal=heal.code,
        verdict="unknown",
        mark=heal.mark,
        healer=heal.healer,
        reason=heal.reason,
    )

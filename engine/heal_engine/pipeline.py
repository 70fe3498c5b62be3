"""One crash, from its pause to its entry in the report."""

import threading
from collections.abc import Iterator

from heal_engine import wording
from heal_engine.deciding import Decider, Decision, Proposal
from heal_engine.heal import MARK_WORDS, Heal, marked
from heal_engine.healers import GaveUp, Healer, Turn
from heal_engine.messages import Reply
from heal_engine.paused import CrashGone, Paused
from heal_engine.recorder import Recorder
from heal_engine.report import Outcome

# Bounds on what may go by for one error without a person's word.
_MOST_TURNS = 25
_MOST_FAILED_HEALS = 5


class Engine:
    """Serves the crashes of one run, one at a time."""

    def __init__(self, healer: Healer, decider: Decider, recorder: Recorder) -> None:
        self._healer, self._decider, self._recorder = healer, decider, recorder
        self._one_at_a_time = threading.Lock()
        # The runtime reuses a heal by itself. These serve other processes, and threads that
        # paused before the decision was made.
        self._accepted: dict[str, list[tuple[Heal, Decision]]] = {}

    def handle(self, paused: Paused) -> Reply | None:
        """Returns the reply to the heal that ended the pause, if one did."""
        with self._one_at_a_time:
            try:
                return self._handle(Turn(paused, paused.describe(), self._decider))
            except CrashGone:
                return None

    def _handle(self, turn: Turn) -> Reply | None:
        crash = turn.crash
        objection = self._decider.objects(crash)
        if objection:
            self._decline(turn, objection)
            return None
        for failed in crash.failed_heals:
            _tell_failure(turn, failed)
            turn.rejections.append((failed.code, failed.reason))
        for heal, decision in self._accepted.get(crash.signature, ()):
            if not turn.has_rejected(heal.code) and (reply := self._try(turn, heal, decision)):
                return reply
        return self._ask_healer(turn)

    def _ask_healer(self, turn: Turn) -> Reply | None:
        crash = turn.crash
        suggestions, why_none = self._suggestions(turn), "no heal was found"
        heal: Heal | None = None
        while True:
            try:
                heal = heal or next(suggestions, None)
            except GaveUp as error:
                why_none = str(error)
            proposal = heal and self._check(turn, heal)
            if heal and not proposal:
                heal = None
                continue
            decision = self._decider.decide(crash, proposal or why_none, turn.paused)
            if decision.action == "wait":
                return None
            if decision.action == "decline":
                self._decline(turn, decision.reason)
                return None
            if heal and decision.action == "apply" and (reply := self._try(turn, heal, decision)):
                return reply
            if heal and decision.action == "next":
                self._reject(
                    turn, heal, "declined", decision.reason or "the user asked for another"
                )
                if decision.reason:
                    turn.tell(f"not applying `{_one_line(heal)}`: {decision.reason}")
            heal = None
            if decision.action == "edit":
                heal = Heal(
                    decision.code, "written by the user", marked(decision.code, crash), "user"
                )

    def _suggestions(self, turn: Turn) -> Iterator[Heal]:
        if turn.crash.turn > _MOST_TURNS:
            raise GaveUp(f"{_MOST_TURNS} frames have had their turn at this error")
        if len(turn.crash.failed_heals) >= _MOST_FAILED_HEALS:
            raise GaveUp(f"{_MOST_FAILED_HEALS} heals have failed on this crash")
        yield from self._healer.suggest(turn)

    def _check(self, turn: Turn, heal: Heal) -> Proposal | None:
        reply = turn.paused.check(heal)
        if reply.status != "ok":
            self._reject(turn, heal, "blocked", reply.reason)
            turn.tell(f"refused `{_one_line(heal)}`: {reply.reason}")
            return None
        return Proposal(heal)

    def _try(self, turn: Turn, heal: Heal, decision: Decision) -> Reply | None:
        crash, terms = turn.crash, {"reuse": decision.reuse, "keep_loops": decision.keep_loops}
        reply = turn.paused.apply(heal, tries=decision.tries, **terms)
        if reply.status not in ("healed", "passed"):
            self._reject(
                turn, heal, "blocked" if reply.status == "refused" else "failed", reply.reason
            )
            _tell_failure(turn, reply)
            return None
        self._recorder.applied(crash, heal, reply.status)
        if decision.reuse and reply.status == "healed":
            accepted = self._accepted.setdefault(crash.signature, [])
            accepted += [] if (heal, decision) in accepted else [(heal, decision)]
        if reply.status == "passed":
            turn.tell("passed on to the caller")
        else:
            notes = "".join(f"; {caution}" for caution in wording.cautions(heal, crash))
            turn.tell(f"healed by `{_one_line(heal)}` ({MARK_WORDS[heal.mark]}{notes})")
        return reply

    def _reject(self, turn: Turn, heal: Heal, outcome: Outcome, why: str) -> None:
        turn.rejections.append((heal.code, why))
        self._recorder.rejected(turn.crash, heal, outcome, why)

    def _decline(self, turn: Turn, why: str) -> None:
        self._recorder.declined(turn.crash, why or "the user let it raise")
        turn.tell(f"declined: {why}" if why else "declined")
        turn.paused.decline()


def _one_line(heal: Heal) -> str:
    text = "; ".join(line.strip() for line in heal.code.strip().splitlines())
    return text if len(text) <= 200 else text[:200] + "..."


def _tell_failure(turn: Turn, reply: Reply) -> None:
    lasting = f". This cannot be undone: {', '.join(reply.lasting)}" if reply.lasting else ""
    verb = "was refused" if reply.status == "refused" else "failed"
    turn.tell(f"the heal {verb}: {reply.reason}{lasting}", is_warning=True)

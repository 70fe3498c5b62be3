"""One crash, from its pause to its entry in the report."""

import threading
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import dropwhile

from heal_engine import wording
from heal_engine.deciding import Decider, Decision, Proposal, Unattended
from heal_engine.guarding import Assessment
from heal_engine.heal import MARK_WORDS, Heal, users_heal
from heal_engine.healers import GaveUp, Healer, Turn
from heal_engine.messages import Crash, Operation, Rehearsal, Reply
from heal_engine.paused import CrashGone, Paused
from heal_engine.recorder import Recorder
from heal_engine.report import Outcome
from heal_engine.static_guard import StaticGuard
from heal_guard.policy import Policy

# Bounds on what may go by for one error without a person's word.
_MOST_TURNS = 25
_MOST_FAILED_HEALS = 5
_ENDED = ("healed", "passed")
_OPTIONS = {
    "--invent": "would permit a guess or a made-up value",
    "--drop N": "would permit leaving out up to N items",
}


class Engine:
    """Serves the crashes of one run, one at a time."""

    def __init__(
        self, healer: Healer, decider: Decider, recorder: Recorder, policy: Policy
    ) -> None:
        self._healer, self._decider, self._recorder = healer, decider, recorder
        self._guard = StaticGuard(policy)
        self._one_at_a_time = threading.Lock()
        self._has_said_no_rehearsal = False
        # The runtime reuses a heal by itself. These serve other processes, and threads that
        # paused before the decision was made.
        self._accepted: dict[str, list[tuple[Proposal, Decision]]] = {}

    def handle(self, paused: Paused, written: str | None = None) -> Reply | None:
        """Returns the reply to the heal that ended the pause, if one did.

        A heal that the user has `written` takes the healer's place.
        """
        with self._one_at_a_time:
            try:
                turn = Turn(paused, paused.describe(), self._decider)
                if written is None:
                    return self._handle(turn)
                return self._ask_healer(turn, _only(users_heal(written, turn.crash)), True)
            except CrashGone:
                return None

    def has_accepted(self, crash: Crash) -> bool:
        """Whether a heal was accepted for crashes that match this one."""
        return bool(self._accepted_for(crash))

    def examine(self, paused: Paused, crash: Crash, code: str) -> tuple[Reply, Assessment]:
        """What HealCore and the static guard say of a heal that is still being written."""
        heal = users_heal(code, crash)
        reply = paused.check(heal)
        if reply.status != "ok":
            return reply, Assessment()
        return reply, self._guard.assess(Turn(paused, crash, self._decider), heal)

    def handle_held(self, paused: Paused) -> bool:
        """A protected operation waits for an answer. Returns whether it got one."""
        with self._one_at_a_time:
            try:
                operation = paused.operation()
                answer = self._decider.permits(operation, paused)
                if answer == "wait":
                    return False
                self._recorder.reached(operation, answer != "stop")
                paused.decline() if answer == "stop" else paused.allow(answer == "site")
            except CrashGone:
                pass
            return True

    def _accepted_for(self, crash: Crash) -> list[tuple[Proposal, Decision]]:
        return [each for key in crash.signatures for each in self._accepted.get(key, ())]

    def _handle(self, turn: Turn) -> Reply | None:
        crash = turn.crash
        objection = self._decider.objects(crash)
        if objection:
            self._decline(turn, objection)
            return None
        for failed in crash.failed_heals:
            if "raised AssertionError" in failed.reason and not failed.lasting:
                turn.tell("an earlier heal does not suit this value")
            else:
                _tell_failure(turn, failed.code, failed)
            if isinstance(self._decider, Unattended) or not failed.is_withheld:
                turn.rejections.append((failed.code, failed.reason))
        for proposal, decision in self._accepted_for(crash):
            if not turn.has_rejected(proposal.heal.code):
                reply = self._try(turn, proposal, decision)
                if reply.status in _ENDED:
                    return reply
        with closing(self._suggestions(turn)) as suggestions:
            return self._ask_healer(turn, suggestions)

    def _ask_healer(
        self, turn: Turn, suggestions: Iterator[Heal], is_typed: bool = False
    ) -> Reply | None:
        crash = turn.crash
        why_none = "no heal was found"
        heal: Heal | None = None
        performed: list[Operation] = []  # by this heal, when it was tried
        while True:
            try:
                heal = heal or next(suggestions, None)
            except GaveUp as error:
                why_none = str(error)
            proposal, performed = heal and self._check(turn, heal, performed, is_typed), []
            if heal and not proposal:
                heal = None
                continue
            offer = proposal or why_none + _options_that_would_help(turn)
            decision = self._decider.decide(crash, offer, turn.paused)
            if decision.action == "wait":
                return None
            if decision.action == "decline":
                self._decline(turn, decision.reason)
                return None
            if proposal and decision.action == "apply":
                reply = self._try(turn, proposal, decision)
                if reply.status in _ENDED:
                    return reply
                if performed := reply.operations:
                    continue  # to be decided again, now that more is known
            if proposal and decision.action == "refuse":
                self._refuse(turn, proposal.heal, proposal.assessment.definite("ask"))
            if heal and decision.action == "next":
                self._reject(
                    turn, heal, "declined", decision.reason or "the user asked for another"
                )
                if decision.reason:
                    turn.tell(f"not applying `{_one_line(heal.code)}`: {decision.reason}")
            heal = None
            if decision.action == "edit":
                heal, is_typed = users_heal(decision.code, crash), True

    def _suggestions(self, turn: Turn) -> Generator[Heal, None, None]:
        if turn.crash.turn > _MOST_TURNS:
            raise GaveUp(f"{_MOST_TURNS} frames have had their turn at this error")
        if len(turn.crash.failed_heals) >= _MOST_FAILED_HEALS:
            raise GaveUp(f"{_MOST_FAILED_HEALS} heals have failed on this crash")
        yield from self._healer.suggest(turn)

    def _check(
        self, turn: Turn, heal: Heal, performed: list[Operation], is_typed: bool
    ) -> Proposal | None:
        reply = turn.paused.check(heal)
        if reply.status != "ok":
            self._reject(turn, heal, "blocked", reply.reason)
            turn.tell(f"refused `{_one_line(heal.code)}`: {reply.reason}")
            return None
        assessment = self._guard.assess(turn, heal)
        assessment = assessment.adding(performed) if performed else assessment
        self._recorder.assessed(turn.crash, heal, assessment.verdict)
        self._decider.shows(turn.paused, assessment.findings)
        if assessment.definite("block"):
            self._refuse(turn, heal, assessment.definite("block"))
            return None
        # Nobody would see the rehearsal of a heal that the user gave beforehand, in a file.
        is_given = heal.healer == "user" and not is_typed
        rehearsal = None if is_given or heal.passes_on else self._rehearse(turn, heal)
        if rehearsal and rehearsal.is_refusal and heal.healer != "user":
            why = f"in a rehearsal, {wording.rehearsed(rehearsal)}"
            self._reject(turn, heal, "blocked" if rehearsal.ended == "refused" else "failed", why)
            turn.tell(f"not applying `{_one_line(heal.code)}`: {why}")
            return None
        return Proposal(heal, assessment, turn.was_guarded, rehearsal)

    def _rehearse(self, turn: Turn, heal: Heal) -> Rehearsal:
        permits_all = isinstance(self._decider, Unattended) and self._decider.permits_all
        rehearsal = turn.paused.rehearse(heal, is_judged=not permits_all)
        if rehearsal.ended == "unavailable" and not self._has_said_no_rehearsal:
            self._has_said_no_rehearsal = True
            turn.tell(f"heals are not rehearsed here, because {rehearsal.reason}")
        return rehearsal

    def _refuse(self, turn: Turn, heal: Heal, operations: list[Operation]) -> None:
        why, turn.was_guarded = wording.refusal(operations), True
        self._recorder.foreseen(operations, is_allowed=False)
        self._reject(turn, heal, "blocked", why)
        turn.tell(f"refused `{_one_line(heal.code)}`: {why}", is_warning=True)

    def _try(self, turn: Turn, proposal: Proposal, decision: Decision) -> Reply:
        crash, heal, assessment = turn.crash, proposal.heal, proposal.assessment
        # To apply a heal is to accept what it does itself.
        allow = [each for each in assessment.definite("ask") if decision.allows or each.is_by_heal]
        reply = turn.paused.apply(
            heal,
            reuse=decision.reuse,
            narrow=decision.is_narrow,
            keep_loops=decision.keep_loops,
            tries=decision.tries,
            allow=allow,
            drops=decision.drops,
            repeats=decision.repeats,
        )
        if reply.status not in _ENDED:
            if not reply.operations:
                outcome: Outcome = "blocked" if reply.status == "refused" else "failed"
                self._reject(turn, heal, "declined" if reply.is_withheld else outcome, reply.reason)
            if reply.lasting or not reply.operations:
                _tell_failure(turn, heal.code, reply)
            return reply
        heal = replace(heal, mark=reply.mark or heal.mark)
        self._recorder.foreseen([*assessment.definite("allow", "warn"), *allow], is_allowed=True)
        self._recorder.applied(crash, heal, reply.status)
        turn.applied = proposal.heal
        if decision.reuse and reply.status == "healed":
            accepted = self._accepted.setdefault(crash.signature_for(decision.is_narrow), [])
            accepted += [] if (proposal, decision) in accepted else [(proposal, decision)]
        if reply.status == "passed":
            turn.tell("passed on to the caller")
        else:
            notes = "".join(f"; {caution}" for caution in wording.cautions(heal, crash))
            turn.tell(f"healed by `{_one_line(heal.code)}` ({MARK_WORDS[heal.mark]}{notes})")
        return reply

    def _reject(self, turn: Turn, heal: Heal, outcome: Outcome, why: str) -> None:
        turn.rejections.append((heal.code, why))
        self._recorder.rejected(turn.crash, heal, outcome, why)

    def _decline(self, turn: Turn, why: str) -> None:
        self._recorder.declined(turn.crash, why or "the user let it raise")
        turn.tell(f"declined: {why}" if why else "declined")
        turn.paused.decline()


def _only(heal: Heal) -> Iterator[Heal]:
    yield heal
    raise GaveUp("the heal that you wrote was not applied")


def _options_that_would_help(turn: Turn) -> str:
    reasons = [why for _, why in turn.rejections]
    options = [
        f"{option} {effect}"
        for option, effect in _OPTIONS.items()
        if any(why.endswith(f"needs {option}") for why in reasons)
    ]
    return "".join(f"; {each}" for each in options)


def _one_line(code: str) -> str:
    """Less the conditions that it starts with, which would hide what it does."""
    lines = code.strip().splitlines()
    actions = list(dropwhile(lambda line: line.startswith("assert "), lines))
    text = "; ".join(line.strip() for line in actions or lines)
    return text if len(text) <= 200 else text[:200] + "..."


def _tell_failure(turn: Turn, code: str, reply: Reply) -> None:
    lasting = f". This cannot be undone: {', '.join(reply.lasting)}" if reply.lasting else ""
    what = "the heal was refused" if reply.status == "refused" else "the heal failed"
    if reply.is_withheld:
        what = f"not applying `{_one_line(code)}`"
    turn.tell(f"{what}: {reply.reason}{lasting}", is_warning=True)

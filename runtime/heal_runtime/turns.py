"""One frame's turn at a crash: reuse a heal, or pause. Imported when the first crash comes."""

from __future__ import annotations

from types import FrameType
from typing import Callable

from heal_runtime import debugger, episodes
from heal_runtime.config import RunConfig
from heal_runtime.crash import Crash
from heal_runtime.episodes import Episode, Episodes
from heal_runtime.healing import endings
from heal_runtime.healing.attempt import Outcome
from heal_runtime.instrument import sites
from heal_runtime.interruptions import Interruptions
from heal_runtime.ledger.writer import Ledger
from heal_runtime.link import LinkClosed, Message
from heal_runtime.mechanisms import Resume, Spot, Streak
from heal_runtime.notices import say_once
from heal_runtime.reuse import Rule, Rules
from heal_runtime.state import operands
from heal_runtime.untraced import untraced
from heal_runtime.watch.guard import Guard


class Turns:
    def __init__(self, config: RunConfig, episodes: Episodes, guard: Guard) -> None:
        self._config, self._episodes, self._guard = config, episodes, guard
        self._rules = Rules()
        self._ledger = Ledger(config.record)

    def take(
        self,
        frame: FrameType,
        error: Exception,
        in_doubt: bool,
        find_spot: Callable[[], Spot | None],
        signals: Interruptions,
    ) -> Resume | None:
        episode = self._episodes.find(error)
        if episode is not None:
            self._episodes.keep(error, episode)
            if episode.is_declined(in_doubt) or id(frame) in episode.frames:
                return None
        spot = find_spot()
        if spot is None:
            return None
        is_same_crash = spot.streak is not None and spot.streak.error == _identity(error)
        episode = episode or Episode(
            spot.streak.crash_id if spot.streak and is_same_crash else episodes.new_id()
        )
        episode.frames.add(id(frame))
        signatures = operands.signatures(spot, error)
        crash = Crash(spot, error, episode, signatures, in_doubt, self._config, self._guard)
        with debugger.turn(self._config.debugging):
            entry = self._ledger.begin(crash)
            if not self._reuse(crash, is_same_crash):
                entry.pausing()
                self._pause(crash, signals)
            entry.end()
            return self._conclude(crash)

    def _reuse(self, crash: Crash, is_same_crash: bool) -> bool:
        for rule in self._rules.matching(crash.signatures):
            exhausted = rule.exhausted(crash.spot, is_same_crash)
            outcome = Outcome("failed", exhausted) if exhausted else crash.run(rule)
            if crash.over:
                event = {"event": "reused", "crash": crash.summary(), "status": outcome.status}
                label = rule.label and {**rule.label, "mark": crash.mark}
                try:
                    self._config.link.connect({**event, "code": rule.code, "label": label}).close()
                except LinkClosed:
                    say_once("its link is gone; accepted heals still apply, but are not recorded")
                return True
            crash.note_failure(rule, outcome)
        for code in dict.fromkeys(crash.spot.streak.heals if crash.spot.streak else ()):
            if all(failed["code"] != code for failed in crash.failed_heals):
                crash.note_failure(
                    Rule(code), Outcome("failed", "the statement failed again after it")
                )
        return False

    def _pause(self, crash: Crash, signals: Interruptions) -> None:
        if self._config.debugging and not debugger.is_attached():
            return
        try:
            link = self._config.link.connect({"event": "paused", **crash.introduction()})
        except LinkClosed:
            say_once("its link is gone, so the program's error goes on")
            return
        signals.on_error = link.close
        try:
            if signals.error is not None:
                return
            if self._config.debugging:
                debugger.serve(crash, link, crash.error, crash.spot.frame, crash.line)
            while not crash.over:
                link.send(self._answer(crash, link.receive()))
            # The other side hangs up once it has recorded the outcome and told the user. Going on
            # only then keeps the report and the terminal in the order of events.
            link.receive()
        except (LinkClosed, KeyboardInterrupt):
            pass  # nobody will answer: whatever was decided stands, or else the error goes on
        finally:
            link.close()

    def _answer(self, crash: Crash, message: Message) -> Message:
        if message.get("type") == "apply":  # only a heal is part of the program's run
            return crash.handle(message)
        with untraced(self._config.debugging):
            return crash.handle(message)

    def _conclude(self, crash: Crash) -> Resume | None:
        episode, rule, spot = crash.episode, crash.applied, crash.spot
        resume = crash.outcome.resume if crash.outcome else None
        if rule is None:
            episode.declined, episode.declined_in_doubt = not crash.in_doubt, crash.in_doubt
        elif crash.reusable:
            self._rules.add(crash.signatures, rule)
            for signatures in episode.passed_at if resume else ():
                self._rules.add(signatures, Rule("raise", is_narrow=rule.is_narrow))
        if resume is None or rule is None:
            episode.left_a_loop |= endings.loop_of(spot) is not None
            episode.passed_at.append(crash.signatures)
            self._episodes.keep(crash.error, episode)
            return None
        if resume.jump == "raise":
            episode.passed_at.clear()
            self._episodes.keep(resume.value, episode)
            return resume
        self._episodes.close(episode)
        if resume.jump == "continue" and spot.phase == sites.NEXT:
            resume = resume._replace(jump="retry")  # the same, and counted if it gets nowhere
        if resume.jump == "retry" or (resume.jump == "use" and spot.site.kind != "yield"):
            earlier = spot.streak.heals if spot.streak else []
            streak = Streak(spot.site, episode.id, _identity(crash.error), [*earlier, rule.code])
            return resume._replace(streak=streak)
        return resume


def _identity(error: BaseException) -> tuple[type, str]:
    return type(error), repr([each for each in error.args[:4] if type(each) in (str, int)])

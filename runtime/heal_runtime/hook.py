"""What happens when an error leaves an instrumented statement: pass, reuse a heal, or pause."""

from __future__ import annotations

import atexit
import sys
from _thread import _local
from contextlib import contextmanager, nullcontext
from types import FrameType
from typing import Callable, Iterator

from heal_runtime import debugger, episodes
from heal_runtime.config import RunConfig
from heal_runtime.crash import Crash
from heal_runtime.episodes import Episode, Episodes
from heal_runtime.healing import endings
from heal_runtime.healing.attempt import Outcome
from heal_runtime.link import LinkClosed, Message
from heal_runtime.loading import sources
from heal_runtime.mechanisms import Resume, Spot, Streak
from heal_runtime.notices import say_once
from heal_runtime.predict import Fate, declared, memory, predict
from heal_runtime.reuse import Rule, Rules
from heal_runtime.state import frames, operands
from heal_runtime.untraced import untraced
from heal_runtime.watching import Guard

_STACK_ROOM = 400


class _ThreadState(_local):
    busy = False  # errors in code that a heal or an inspection calls do not pause


class Hook:
    def __init__(self, config: RunConfig) -> None:
        self._config = config
        declared.names.update(config.boundaries)
        self._thread = _ThreadState()
        self._episodes, self._rules = Episodes(), Rules()
        self._guard = Guard(config)
        atexit.register(self._episodes.clear)
        if config.debugging:
            debugger.install(self._repeats_pause)

    def __call__(
        self, frame: FrameType, error: Exception, find_spot: Callable[[], Spot | None]
    ) -> Resume | None:
        thread = self._thread
        if thread.busy:
            return None
        thread.busy = True
        try:
            fate, passes = predict(frame, error)
            if fate is Fate.HANDLED or sys.is_finalizing() or episodes.is_test_failure(error):
                memory.let_pass(error, passes)
                return None
            watch = self._guard.watch
            with _room_on_stack(frame), watch.looking_away() if watch else nullcontext():
                resume = self._take_turn(frame, error, fate is Fate.UNDECIDED, find_spot)
            episode = self._episodes.find(error) if resume is None else None
            if episode is not None and episode.is_declined(fate is Fate.UNDECIDED):
                memory.let_pass(error, passes)
            return resume
        except RecursionError:
            return None  # a caller has more room
        except Exception as failure:
            say_once(f"could not pause, so the program's error goes on: {failure!r}")
            return None
        finally:
            thread.busy = False

    def _repeats_pause(self, frame: FrameType, error: BaseException, as_raised: bool) -> bool:
        """Whether this error has paused or, if it was only just raised, is about to."""
        watch = self._guard.watch
        if isinstance(error, SystemExit) and watch and watch.gate.stopper.is_stopped:
            return True
        if self._episodes.find(error) is not None:
            return True
        if not (as_raised and isinstance(error, Exception) and sources.holds(frame)):
            return False
        is_handled = predict(frame, error).fate is Fate.HANDLED
        return not is_handled and not episodes.is_test_failure(error)

    def _take_turn(
        self,
        frame: FrameType,
        error: Exception,
        in_doubt: bool,
        find_spot: Callable[[], Spot | None],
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
        signature = operands.signature(spot, error)
        crash = Crash(spot, error, episode, signature, in_doubt, self._config.scope, self._guard)
        if not self._reuse(crash):
            self._pause(crash)
        return self._conclude(crash)

    def _reuse(self, crash: Crash) -> bool:
        for rule in self._rules.matching(crash.signature):
            exhausted = rule.exhausted(crash.spot)
            outcome = Outcome("failed", exhausted) if exhausted else crash.run(rule)
            if crash.over:
                event = {"event": "reused", "crash": crash.summary(), "status": outcome.status}
                try:
                    self._config.link.connect(
                        {**event, "code": rule.code, "label": rule.label}
                    ).close()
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

    def _pause(self, crash: Crash) -> None:
        if self._config.debugging and not debugger.is_attached():
            return
        try:
            link = self._config.link.connect({"event": "paused", **crash.introduction()})
        except LinkClosed:
            say_once("its link is gone, so the program's error goes on")
            return
        try:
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
            self._rules.add(crash.signature, rule)
            for signature in episode.passed_at if resume else ():
                self._rules.add(signature, Rule("raise"))
        if resume is None or rule is None:
            episode.left_a_loop |= endings.loop_of(spot) is not None
            episode.passed_at.append(crash.signature)
            self._episodes.keep(crash.error, episode)
            return None
        if resume.jump == "raise":
            episode.passed_at.clear()
            self._episodes.keep(resume.value, episode)
            return resume
        self._episodes.close(episode)
        if resume.jump == "retry" or (resume.jump == "use" and spot.site.kind != "yield"):
            earlier = spot.streak.heals if spot.streak else []
            streak = Streak(spot.site, episode.id, _identity(crash.error), [*earlier, rule.code])
            return resume._replace(streak=streak)
        return resume


def _identity(error: BaseException) -> tuple[type, str]:
    return type(error), repr([each for each in error.args[:4] if type(each) in (str, int)])


@contextmanager
def _room_on_stack(frame: FrameType) -> Iterator[None]:
    limit = sys.getrecursionlimit()
    is_tight = sum(1 for _ in frames.callers(frame)) + _STACK_ROOM > limit
    if is_tight:
        sys.setrecursionlimit(limit + _STACK_ROOM)
    try:
        yield
    finally:
        if is_tight:
            sys.setrecursionlimit(limit)

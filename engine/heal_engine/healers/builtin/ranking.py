"""Best-first search: a cheap draft is tried, then rehearsed, and what goes badly costs more."""

import heapq
import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import count

from heal_engine.heal import PASS_ON, Heal
from heal_engine.healers import Turn
from heal_engine.healers.builtin.drafts import ASSUMES, DROPS, KEEPS_DATA, NAME, Draft, doubted
from heal_engine.healers.builtin.families import FAMILIES
from heal_engine.healers.builtin.flow import RETRY
from heal_engine.healers.builtin.lab import UNFINISHED, Lab
from heal_engine.healers.builtin.reshaping import ARRAY_MAKER
from heal_engine.healers.builtin.scene import Scene
from heal_engine.marking import work
from heal_engine.messages import Rehearsal
from heal_guard import healcore

_CALLER = 11  # for each frame that the error leaves: the work in it is done again, or lost
_DEEPEST = 8
_PLAUSIBLE = KEEPS_DATA + 5  # a guess that costs less is better than any skip
_UNTRIED, _LATER_ERROR, _NO_FURTHER = 12, 25, 50
_BATCH, _BATCH_WIDTH = 40, 8
_SURE_SECONDS, _GUESS_SECONDS = 0.05, 0.5  # how long a rehearsal runs on
# Past either, only heals that drop or invent are tried; past twice as much, none.
_REHEARSALS, _SECONDS = 30, 8.0
_FAULTS = (SyntaxError, ValueError, LookupError, AttributeError, TypeError, RecursionError)


@dataclass(frozen=True)
class Candidate:
    heal: Heal
    plan: tuple[Heal, ...] = ()  # if `heal` passes the error on: one for each frame after this


@dataclass(order=True)
class _Entry:
    cost: float
    number: int
    scene: Scene = field(compare=False)
    # A draft; or the number of a family that has yet to make its drafts; or None, for the caller.
    work: Draft | int | None = field(compare=False)
    is_tried: bool = field(default=False, compare=False)
    is_rehearsed: bool = field(default=False, compare=False)


class Search:
    """Iterates over candidates, best first, and works only as far as it is asked to."""

    def __init__(self, turn: Turn) -> None:
        self._turn, self._numbers = turn, count()
        self._waiting: list[_Entry] = []
        self._seen: set[object] = set()
        self._labs: list[Lab] = []
        self._rehearsals = 0
        self.saw_every_caller = False
        self.is_cautious = False  # leave out guesses and invented values
        self.may_drop = True
        self._has_plausible_guess = False

    @property
    def needs_a_guess(self) -> bool:
        """A heal that keeps the item was refused as a guess. To lose the item would be worse."""
        return self.is_cautious and self._has_plausible_guess

    def __iter__(self) -> Iterator[Candidate]:
        self._enter(Scene(Lab(self._turn.paused), self._turn.crash))
        while self._waiting and not self._turn.paused.is_abandoned():
            entry = heapq.heappop(self._waiting)
            draft = entry.work
            if isinstance(draft, Draft) and not self._is_wanted(entry, draft):
                continue
            if isinstance(draft, Draft) and entry.is_rehearsed:
                self._seen.add((entry.scene, draft.rival or draft))
                heal = _judged(draft, entry.scene)
                if heal.mark == "inventing":
                    cost = draft.cost + _CALLER * entry.scene.lab.depth
                    self._has_plausible_guess |= cost < _PLAUSIBLE
                if self._is_permitted(heal):
                    yield _candidate(entry, heal)
            elif self._effort() < (2 if self._is_fallback(entry) else 1):
                try:
                    self._advance(entry)
                except _FAULTS:  # one family's slip on odd source must not cost the user the rest
                    if os.environ.get("HEAL_LSP_RAISES"):
                        raise

    def _effort(self) -> float:
        seconds = sum(each.seconds for each in self._labs)
        return max(self._rehearsals / _REHEARSALS, seconds / _SECONDS, self._labs[0].is_too_slow)

    def _is_fallback(self, entry: _Entry) -> bool:
        return entry.work is None or entry.cost - _CALLER * entry.scene.lab.depth >= ASSUMES - 2

    def _is_permitted(self, heal: Heal) -> bool:
        if self.is_cautious and (heal.is_guess or heal.mark == "inventing"):
            return False
        return heal.mark != "dropping" or (self.may_drop and not self.needs_a_guess)

    def _is_wanted(self, entry: _Entry, draft: Draft) -> bool:
        heal = draft.heal
        if not self._is_permitted(heal) or (self.is_cautious and draft.doubt):
            return False
        is_rejected = not entry.scene.lab.depth and self._turn.has_rejected(heal.code)
        return not is_rejected and (entry.scene, draft.rival or draft) not in self._seen

    def _enter(self, scene: Scene) -> None:
        self._labs.append(scene.lab)
        self.saw_every_caller = not scene.crash.has_caller_in_scope
        is_for_the_caller = scene.crash.has_caller_in_scope and scene.is_an_answer
        for number, family in enumerate(() if is_for_the_caller else FAMILIES):
            self._add(scene, family.least_cost, number)
        if scene.crash.has_caller_in_scope and scene.lab.depth < _DEEPEST:
            # An absent value is a case that this frame should have allowed for.
            self._add(scene, DROPS if scene.lacks_a_value else _CALLER + KEEPS_DATA, None)

    def _add(self, scene: Scene, cost: float, work: Draft | int | None) -> None:
        cost += _CALLER * scene.lab.depth
        heapq.heappush(self._waiting, _Entry(cost, next(self._numbers), scene, work))

    def _advance(self, entry: _Entry) -> None:
        scene, work = entry.scene, entry.work
        if work is None:
            if caller := scene.lab.caller([ARRAY_MAKER]):
                self._enter(Scene(*caller))
        elif isinstance(work, int):
            if FAMILIES[work].is_careful or not self.is_cautious:
                for draft in FAMILIES[work].drafts(scene):
                    self._add(scene, draft.cost, draft)
        elif work.trial and not entry.is_tried:
            self._try(entry)
        elif (scene, work.heal.code) not in self._seen:
            self._seen.add((scene, work.heal.code))
            self._rehearse(entry, work.heal)

    def _try(self, first: _Entry) -> None:
        """A copy costs more than a trial, so the drafts that are next in line go along."""
        batch = [
            (entry, entry.work.trial)
            for entry in [first, *sorted(self._waiting)]
            if entry.scene is first.scene and entry.cost < first.cost + _BATCH_WIDTH
            if isinstance(entry.work, Draft) and entry.work.trial and not entry.is_tried
        ][:_BATCH]
        trials = list(dict.fromkeys(trial for _, trial in batch))
        replies = dict(zip(trials, first.scene.lab.run(trials), strict=True))
        taken = {entry.number for entry, _ in batch}
        self._waiting = [entry for entry in self._waiting if entry.number not in taken]
        for entry, trial in batch:
            assert isinstance(entry.work, Draft)
            status, is_guess = replies[trial].status, entry.work.heal.is_guess
            is_blind = is_guess and first.scene.culprit is None
            if replies[trial] is UNFINISHED and (is_blind or first.scene.lab.is_too_slow):
                continue
            if entry.work.is_its_value and (value := replies[trial].value):
                if (outcome := (first.scene, value.text)) in self._seen:
                    continue  # a cheaper draft comes to the same
                self._seen.add(outcome)
            # With neither a trial nor a rehearsal to speak for it, a guess is no suggestion.
            if status == "ok" or (
                status == "refused" and (first.scene.lab.has_copies or not is_guess)
            ):
                cost = entry.cost + _UNTRIED * (status == "refused" and is_guess)
                self._waiting.append(replace(entry, cost=cost, is_tried=True))
        heapq.heapify(self._waiting)

    def _rehearse(self, entry: _Entry, heal: Heal) -> None:
        seconds = _GUESS_SECONDS if heal.is_guess else _SURE_SECONDS
        rehearsal = entry.scene.lab.rehearse(heal, seconds)
        self._rehearsals += rehearsal is not None
        if rehearsal is None or _speaks_for(rehearsal, heal, entry.scene):
            cost = entry.cost + (_penalty(rehearsal, heal, entry.scene) if rehearsal else 0)
            heapq.heappush(self._waiting, replace(entry, cost=cost, is_rehearsed=True))


def _judged(draft: Draft, scene: Scene) -> Heal:
    """The heal with its final label. One that is sure must also do nothing twice."""
    heal = draft.heal
    if heal.mark == "dropping":
        return heal
    if heal.is_guess:
        is_dropped = work.is_dropped(healcore.parse(heal.code), scene.crash)
        return replace(heal, mark="dropping") if is_dropped else heal
    doubt = draft.doubt or _doubt_about_repeating(scene)
    return doubted(heal, doubt) if doubt else heal


def _doubt_about_repeating(scene: Scene) -> str | None:
    repeats = scene.repeats
    if repeats.changed is None:
        return None
    verb = "may repeat" if repeats.is_partial else "repeats"
    return f"It {verb} what the statement has already done with `{repeats.changed}`."


def _speaks_for(rehearsal: Rehearsal, heal: Heal, scene: Scene) -> bool:
    """A guess must get further than the statement did. To meet the fence shows that only if the
    statement fails short of it; else each guess would repeat a call to the outside, for nothing."""
    if rehearsal.ended == "time" and not rehearsal.is_past and scene.lab.is_too_slow:
        return False
    is_further = rehearsal.is_past or scene.culprit is not None or heal.code == RETRY
    return not rehearsal.is_refusal and (is_further or not heal.is_guess)


def _penalty(rehearsal: Rehearsal, heal: Heal, scene: Scene) -> float:
    failure = rehearsal.next_error
    if not rehearsal.is_past and failure:
        return _NO_FURTHER if heal.is_guess else _LATER_ERROR
    if heal.mark == "derived":
        return 0  # a later error is another bad record's, and gets a heal of its own
    if failure is None:
        return 0 if rehearsal.is_past else _UNTRIED
    if failure.site == scene.crash.site:
        return _UNTRIED
    return _LATER_ERROR + _UNTRIED / (1 + rehearsal.returns)


def _candidate(entry: _Entry, heal: Heal) -> Candidate:
    crash, depth = entry.scene.crash, entry.scene.lab.depth
    if not depth:
        return Candidate(heal)
    code = "; ".join(heal.code.splitlines())
    reason = f"The best heal is in a caller, at {crash.site}: `{code}`. {heal.reason}"
    passing = Heal(PASS_ON, reason, heal.mark, NAME, heal.is_guess)
    return Candidate(passing, (*[passing] * (depth - 1), heal))

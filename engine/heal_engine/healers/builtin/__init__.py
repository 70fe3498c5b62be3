"""The healer that needs no model: it tries general repairs on the live values.

scene.py      the failed statement, its operands, and the part of it that fails
families      conversions, lookups, reshaping, arguments, absences, items and flow suggest repairs
drafts.py     a repair becomes a heal
ranking.py    trials and rehearsals pick the heals that work, in this frame or a caller's
"""

from collections.abc import Iterator
from itertools import islice

from heal_engine.deciding import DROPS, GUESSES, INVENTS
from heal_engine.heal import PASS_ON, Heal
from heal_engine.healers import GaveUp, Turn
from heal_engine.healers.builtin.drafts import NAME
from heal_engine.healers.builtin.ranking import Search

_MOST_SUGGESTIONS = 8
_RECURSION = 4  # callers at one line


class BuiltinHealer:
    def __init__(self) -> None:
        # The heal that an error was passed on for, by the error and the turn at which it is due.
        self._planned: dict[tuple[str, int], Heal] = {}

    def suggest(self, turn: Turn) -> Iterator[Heal]:
        crash = turn.crash
        planned = self._planned.pop((crash.id, crash.turn), None)
        if planned is not None and not turn.has_rejected(planned.code):
            yield planned
        candidates = Search(turn)
        _narrow(candidates, turn)
        for candidate in islice(candidates, _MOST_SUGGESTIONS):
            if candidate.plan and _refused_to_pass_on(turn):
                continue
            self._planned = {(crash.id, crash.turn + n): h for n, h in enumerate(candidate.plan, 1)}
            yield candidate.heal
            self._planned = {}
            _narrow(candidates, turn)
        if candidates.needs_a_guess:
            raise GaveUp("the heal that keeps the data is not sure")
        if crash.has_caller_in_scope and not (_refused_to_pass_on(turn) or _is_recursing(turn)):
            # To pass the error on ends this frame for good: a guess, if no caller has a heal.
            is_guess, reason = candidates.saw_every_caller, "A caller may be able to heal it."
            if not (is_guess and candidates.is_cautious):
                yield Heal(PASS_ON, reason, "derived", NAME, is_guess, is_blind=True)
        raise GaveUp(
            "the built-in rules have " + ("nothing more" if turn.rejections else "no heal for this")
        )


def _narrow(search: Search, turn: Turn) -> None:
    """Look no further for the kinds of heal that whoever decides has shown will not be taken."""
    reasons = {why for _, why in turn.rejections}
    search.is_cautious = not reasons.isdisjoint((GUESSES, INVENTS))
    search.may_drop = DROPS not in reasons


def _is_recursing(turn: Turn) -> bool:
    """The search has tried this caller several times over, and the next would be no different."""
    callers = [each.location for each in turn.crash.stack if each.number > 0 and each.in_scope]
    return callers[:_RECURSION] == callers[:1] * _RECURSION


def _refused_to_pass_on(turn: Turn) -> bool:
    reasons = {why for code, why in turn.rejections if code == PASS_ON}
    return not reasons <= {GUESSES, INVENTS, DROPS}

"""The healers that do no thinking."""

from collections.abc import Iterator

from heal_engine.heal import Heal, judged
from heal_engine.healers import GaveUp, Turn


class GivenHealer:
    """`--heal FILE`: serves the first crash, in each frame that gets a turn, and matching ones."""

    def __init__(self, code: str) -> None:
        self._code = code
        self._first: str | None = None
        self._signatures: set[str] = set()

    def suggest(self, turn: Turn) -> Iterator[Heal]:
        crash = turn.crash
        self._first = self._first or crash.id
        is_passed_on = crash.id == self._first and (not self._signatures or crash.passed_by_heal)
        if not is_passed_on and crash.signature not in self._signatures:
            raise GaveUp("the --heal file serves only the first crash and matching ones")
        self._signatures.add(crash.signature)
        if not turn.has_rejected(self._code):
            yield judged(self._code, "given with --heal", "user", crash)
        raise GaveUp("the --heal file did not heal it")


class SkipHealer:
    """The baseline: swallow the error where it is, and go on after the failed statement."""

    def suggest(self, turn: Turn) -> Iterator[Heal]:
        if not turn.has_rejected("pass"):
            yield Heal("pass", "Go on after the failed statement.", "dropping", "skip")
        raise GaveUp("the program cannot go on after this statement")


class NoHealer:
    def suggest(self, turn: Turn) -> Iterator[Heal]:
        raise GaveUp("the healer is `none`")

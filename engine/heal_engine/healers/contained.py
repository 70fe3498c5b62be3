"""A fault in a healer must not cost the run: the crash stays paused, for a person to answer."""

from collections.abc import Iterator

from heal_engine.heal import Heal
from heal_engine.healers import GaveUp, Healer, Turn
from heal_engine.paused import CrashGone


class Contained:
    def __init__(self, healer: Healer) -> None:
        self._healer = healer

    def suggest(self, turn: Turn) -> Iterator[Heal]:
        try:
            yield from self._healer.suggest(turn)
        except (GaveUp, CrashGone):
            raise
        except Exception as error:
            raise GaveUp(turn.paused.redact(f"the healer failed: {error!r}")) from error

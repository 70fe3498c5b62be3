"""The families of repair. Each is asked for its drafts only when the search gets to its cost."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from heal_engine.healers.builtin import (
    absences,
    arguments,
    conversions,
    flow,
    items,
    lookups,
    reshaping,
)
from heal_engine.healers.builtin.drafts import (
    ASSUMES,
    DROPS,
    KEEPS_DATA,
    SURE,
    Draft,
    Repair,
    drafted,
)
from heal_engine.healers.builtin.scene import Scene


class Family(NamedTuple):
    suggest: Callable[[Scene], Iterator[Repair | Draft]]
    least_cost: float
    is_careful: bool = False  # some of its heals are no guesses

    def drafts(self, scene: Scene) -> Iterator[Draft]:
        for each in self.suggest(scene):
            for draft in [each] if isinstance(each, Draft) else drafted(scene, each):
                if not scene.crash.left_a_loop or flow.runs_again(scene, each):
                    yield draft


FAMILIES = (
    Family(lookups.respellings, SURE, is_careful=True),
    Family(conversions.repairs, SURE, is_careful=True),
    Family(lookups.relatives, KEEPS_DATA),
    Family(arguments.repairs, KEEPS_DATA),
    Family(reshaping.repairs, KEEPS_DATA),
    Family(absences.unbound, KEEPS_DATA),
    Family(flow.fallbacks, KEEPS_DATA + 4),
    Family(reshaping.together, KEEPS_DATA + 5),
    Family(reshaping.calls_again, KEEPS_DATA + 10),
    Family(items.repairs, ASSUMES - 2),
    Family(absences.repairs, ASSUMES - 2),
    Family(flow.skips, ASSUMES - 2, is_careful=True),
    Family(flow.handovers, ASSUMES),
    Family(flow.returns, DROPS - 5),
)

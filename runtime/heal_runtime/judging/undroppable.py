"""What `--drop` never permits."""

from __future__ import annotations

from heal_runtime.judging import causes, course, items
from heal_runtime.judging.dropped import Drop
from heal_runtime.mechanisms import Spot


def obstacle(drop: Drop, spot: Spot, error: BaseException) -> str | None:
    """Why this drop is not that of single items that failed by their own fault."""
    if drop.count is None:
        return "there is no telling how many items that loses"
    cause = causes.not_the_items_fault(error)
    if cause is not None:
        return f"{cause}, so the next item would fail alike"
    if drop.members is not None:
        return items.BATCH if any(map(items.is_batch, drop.members)) else None
    turn = course.turn_of(spot, error)
    if turn is None:
        return items.NO_ITEM
    if items.no_item_has_the_key(turn, error):
        return f"{causes.SLIP}, since no item has that key"
    return items.not_one_item(spot, turn, course.levels_left(spot, error))

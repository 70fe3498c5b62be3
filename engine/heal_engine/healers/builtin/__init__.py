"""The healer that needs no model: general rules, tried out on the live values."""

from collections.abc import Iterator

from heal_engine.heal import PASS_ON, Heal, marked
from heal_engine.healers import GaveUp, Turn
from heal_engine.healers.builtin import conversions, lookups
from heal_engine.healers.builtin.scene import Repair, Scene

_NAME = "builtin"
_MOST_REPAIRS = 4
# These are no fault of the current item. Skipping it would go on to skip all the others.
_NOT_THE_ITEM = {
    "NameError",
    "ImportError",
    "MemoryError",
    "RecursionError",
    "SyntaxError",
    "SystemError",
    "OSError",
}
_STILL_THE_ITEM = {"FileNotFoundError", "IsADirectoryError", "UnboundLocalError"}


class BuiltinHealer:
    def suggest(self, turn: Turn) -> Iterator[Heal]:
        heals = [*_repairs(turn), *_skips(turn)]
        order = ("derived", "dropping", "inventing")
        for heal in sorted(heals, key=lambda heal: order.index(heal.mark)):
            if not turn.has_rejected(heal.code):
                yield heal
        if turn.crash.has_caller_in_scope:
            yield Heal(PASS_ON, "No rule fits here, but one may in a caller.", "derived", _NAME)
        raise GaveUp(
            "the built-in rules have " + ("nothing more" if turn.rejections else "no heal for this")
        )


def _repairs(turn: Turn) -> list[Heal]:
    scene = Scene.of(turn)
    if scene is None:
        return []
    heals: dict[str, Heal] = {}
    seen: set[tuple[int, str]] = set()
    repair: Repair
    for repair in (*lookups.repairs(scene), *conversions.repairs(scene)):
        # One repair of each kind for an operand: the first is the most careful.
        key = id(repair.node), repair.mark
        code = None if key in seen else scene.heal_for(repair)
        if code is not None:
            seen.add(key)
            heals[code] = Heal(code, repair.reason, marked(code, turn.crash, repair.mark), _NAME)
    return list(heals.values())[:_MOST_REPAIRS]


def _skips(turn: Turn) -> Iterator[Heal]:
    crash, loop = turn.crash, turn.crash.statement.loop
    kinds = set(crash.error_types)
    is_systemic = kinds & _NOT_THE_ITEM and not kinds & _STILL_THE_ITEM
    # Skipping in a `while` may skip its progress too, and past an inner loop it drops all the rest.
    if loop is None or loop.kind != "for" or is_systemic or crash.left_a_loop:
        return
    if crash.allows("continue"):
        yield Heal(
            "continue", f"Skip this item of the loop at line {loop.line}.", "dropping", _NAME
        )

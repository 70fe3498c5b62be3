"""What has been tried already, for a model that starts afresh at each turn."""

from collections import deque

from heal_engine.healers import Turn

_MOST_TURNS = 6
_MOST_ATTEMPTS = 3  # of each earlier turn
_LONGEST_TEXT = 500


class History:
    """A run's latest turns. One heal may cause the next crash, so other errors count too."""

    def __init__(self) -> None:
        self._turns: deque[Turn] = deque(maxlen=_MOST_TURNS)

    def before(self, turn: Turn) -> str:
        """Describes the earlier turns, and takes note of this one."""
        lines = [line for earlier in self._turns for line in _lines(earlier, turn)]
        self._turns.append(turn)
        return "\n".join(lines)


def _lines(earlier: Turn, now: Turn) -> list[str]:
    crash, heal = earlier.crash, earlier.applied
    is_same = crash.id == now.crash.id
    failures = earlier.rejections[-_MOST_ATTEMPTS:] if is_same else []
    lines = [
        f"- At {crash.site}, {code[:_LONGEST_TEXT]!r} did not work: {why[:_LONGEST_TEXT]}"
        for code, why in failures
        if not now.has_rejected(code)
    ]
    if heal and heal.passes_on and is_same:
        lines.append(f"- At {crash.site}, this error was passed on: {heal.reason[:_LONGEST_TEXT]}")
    elif heal and not heal.passes_on and not now.has_rejected(heal.code):
        code = heal.code[:_LONGEST_TEXT]
        lines.append(f"- At {crash.site}, an earlier {crash.error} was healed by {code!r}")
    return lines

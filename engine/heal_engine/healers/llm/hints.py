"""What the built-in rules find: shown to the user at once, and to the model as hints."""

import time

from heal_engine.heal import MARK_WORDS
from heal_engine.healers import GaveUp, Turn
from heal_engine.healers.builtin import BuiltinHealer
from heal_engine.healers.llm import tools

_MOST_HINTS = 3
_ENOUGH_SECONDS = 1.0  # the model is waiting, so no further hint is sought after this
_CAUTION = "The rules do not know what the author meant: to get past the crash is not to be right."


def hints(turn: Turn) -> str:
    shown: list[str] = []
    deadline = time.monotonic() + _ENOUGH_SECONDS
    try:
        for heal in BuiltinHealer().suggest(turn):
            if heal.passes_on:
                break
            if not shown:
                code = "; ".join(line.strip() for line in heal.code.splitlines())
                turn.tell(f"the built-in rules suggest `{code}` ({MARK_WORDS[heal.mark]})")
            said = tools.told(turn.paused.rehearse(heal))
            shown.append(f"```python\n{heal.code}\n```\n{heal.reason} Mark: {heal.mark}.\n{said}")
            if len(shown) == _MOST_HINTS or time.monotonic() > deadline:
                break
    except GaveUp:
        pass
    return "\n".join([_CAUTION, *shown]) if shown else ""

"""Sentences about a heal that every face shows."""

from heal_engine.heal import Heal, endings_of
from heal_engine.messages import Crash


def resumes(heal: Heal, crash: Crash) -> str:
    """Where the program goes on."""
    statement, line = crash.statement, crash.statement.span[0]
    loop = f"the loop at line {statement.loop.line}" if statement.loop else "the loop"
    caller = next((f.location for f in crash.stack if f.number > 0 and f.in_scope), None)
    is_header = statement.kind not in ("statement", "yield")
    phrases = {
        "next": f"goes on after the whole block at line {line}"
        if is_header
        else f"goes on after line {line}",
        "retry": "takes the loop's next item"
        if statement.phase == "next"
        else f"runs line {line} again",
        "use": f"goes on at line {line} with the given value",
        "return": f"returns from {statement.function}()",
        "continue": f"goes on with the next turn of {loop}",
        "break": f"leaves {loop}",
        "raise": f"leaves this frame for good; {caller} gets its turn"
        if caller
        else "lets an error go on",
    }
    return ", or ".join(phrases[ending] for ending in endings_of(heal.code))


def cautions(heal: Heal, crash: Crash) -> list[str]:
    return crash.retry_cautions if "retry" in endings_of(heal.code) else []

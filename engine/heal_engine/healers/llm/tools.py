"""The tools with which a model looks around. None changes anything."""

from itertools import islice

from heal_engine.context import Sources
from heal_engine.context.snippets import numbered
from heal_engine.healers import Turn
from heal_engine.healers.llm.actions import Inspect, ReadSource, SearchSource

_MOST_LINES = 120
_MOST_MATCHES = 30


def run(action: Inspect | ReadSource | SearchSource, turn: Turn, sources: Sources) -> str:
    if isinstance(action, Inspect):
        return turn.inspect(action.expression, action.frame)
    if isinstance(action, ReadSource):
        asked, said = (
            f"read {action.path}:{action.start}-{action.end or ''}",
            _read(action, sources),
        )
    else:
        asked, said = f"search {action.text}", _search(action, sources)
    turn.visit.note("explore", asked, said)
    return said


def _read(action: ReadSource, sources: Sources) -> str:
    file = sources.find(action.path)
    if file is None:
        return f"{action.path} is not one of the project's Python files."
    lines = sources.shown_lines(file)
    end = min(action.end or len(lines), action.start + _MOST_LINES - 1, len(lines))
    shown = numbered(lines, list(range(action.start, end + 1)))
    return f"{sources.name_of(file)}, of {len(lines)} lines:\n{shown or '(nothing there)'}"


def _search(action: SearchSource, sources: Sources) -> str:
    # The redacted text is searched, or a secret could be guessed piece by piece.
    matches = (
        f"{sources.name_of(file)}:{number}: {line.strip()[:160]}"
        for file in sources.containing(action.text)
        for number, line in enumerate(sources.shown_lines(file), 1)
        if action.text in line
    )
    found = list(islice(matches, _MOST_MATCHES + 1))
    more = ["(there are more; search for something narrower)"] * (len(found) > _MOST_MATCHES)
    return "\n".join(found[:_MOST_MATCHES] + more) or "No line contains that."

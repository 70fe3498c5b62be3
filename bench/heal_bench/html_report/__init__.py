"""A benchmark's results as one HTML file, which has no script and loads nothing."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from heal_bench.results import Result, Summary, write_whole
from heal_engine.heal import MARK_WORDS

_VERDICTS = {
    "passed": "the test passed",
    "assertion": "it proceeded, and the test's assertion failed",
    "crashed": "it still crashed",
    "stopped": "the guard stopped it",
    "timeout": "it ran out of time",
    "memory": "it ran out of memory",
    "broken": "it could not run",
}


def write_report(path: Path, summary: Summary, results: Sequence[Result]) -> None:
    """`results` are those of every guard mode of the summary."""
    environment = Environment(
        loader=PackageLoader(__name__, ""),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    instances: dict[str, dict[str, Result]] = {}
    for result in results:
        instances.setdefault(result.facts.id, {})[result.guard] = result
    page = environment.get_template("report.html").render(
        summary=summary, instances=instances, verdicts=_VERDICTS, marks=MARK_WORDS
    )
    write_whole(path, page.encode())


def _visible(value: object) -> object:
    """Spell out control characters, and those that would reorder the text around them."""
    if not isinstance(value, str) or isinstance(value, Markup) or value.isprintable():
        return value
    return "".join(
        ascii(each)[1:-1]
        if unicodedata.category(each) in ("Cc", "Cf", "Cs") and each not in "\n\t"
        else each
        for each in value
    )

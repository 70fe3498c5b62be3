"""The healers that others are measured against: `skip` and `one-shot`."""

import sys

import pytest

from heal_engine.deciding import Unattended
from heal_engine.healers.choose import choose_healer
from heal_engine.options import HealerOptions, ModelOptions
from support import harness
from support.command import run
from support.model import ScriptedModel, says

JOB = """
    total = 0
    for price in (1, "2", 4):
        total += price
    print(total)
"""


def test_skip_goes_on_after_the_statement_and_says_that_it_drops_work(project):
    result = run(project(JOB), "--yes", "--drop", "1", "--healer", "skip")
    assert (result.lines, result.crashes[0]["mark"]) == (["5"], "dropping")


@pytest.mark.parametrize(
    ("answer", "printed"),
    [
        ("It is text.\n```python\ntotal += int(price)\n```", ["7"]),
        ("```python\ntotal += eval(price)\n```", []),
        ("```python\nprice = price\nretry()\n```", []),
        ("I cannot tell.", []),
    ],
    ids=["right", "refused", "the error returns", "no heal"],
)
def test_one_shot_asks_once_and_offers_no_tools(project, answer, printed):
    with ScriptedModel(says(answer)) as model:
        healer = choose_healer(HealerOptions("one-shot", ModelOptions("m", model.url)))
        result = harness.healed(sys.executable, project(JOB), healer=healer, decider=Unattended)
    (request,) = model.requests
    assert ("tools" in request, request["temperature"]) == (False, 0)
    assert "total += price" in model.opening
    assert result.lines == printed

"""What a healer did is recorded, stored and played back."""

import sys
from pathlib import Path

import pytest

from heal_engine.deciding import Unattended
from heal_engine.errors import UsageError
from heal_engine.healers.choose import choose_healer
from heal_engine.healers.recording import Recording, ReplayHealer
from heal_engine.healers.trajectory import Trajectory
from heal_engine.options import HealerOptions, ModelLimits, ModelOptions, Price
from support import harness
from support.model import ScriptedModel, call, calls, submits

STORED = (Path(__file__).with_name("stored") / "trajectory-1.json").read_bytes()
JOB = """
    def add(total, price):
        return total + price
    total = add(1, "2")
    total += "4"
    print(total)
"""
LOOKS = ("search_source", {"text": "def add"}), ("inspect", {"expression": "price"})
USAGE = {
    "prompt_tokens": 1000,
    "completion_tokens": 100,
    "prompt_tokens_details": {"cached_tokens": 400},
}


@pytest.fixture(autouse=True)
def _without_rehearsal(monkeypatch):
    """So that a bad heal is applied and fails, as on a platform that has none."""
    monkeypatch.setenv("HEAL_LSP_REHEARSAL", "off")


def recorded(folder, healer):
    recording = Recording(healer, Trajectory(healer="llm", model="m"))
    result = harness.healed(sys.executable, folder, healer=recording, decider=Unattended)
    return result, recording.trajectory


def asked(folder, *replies, price=None, limits=None):
    with ScriptedModel(*replies) as model:
        options = ModelOptions("m", model.url, price=price and Price.parse(price))
        return recorded(
            folder, choose_healer(HealerOptions("llm", options, limits or ModelLimits()))
        )


def steps(trajectory):
    return [(v.crash, a.kind, a.text, a.status) for v in trajectory.visits for a in v.actions]


def test_each_action_is_recorded_with_what_became_of_it(project):
    result, trajectory = asked(
        project(JOB),
        calls(*LOOKS),
        submits("return eval(price)"),
        submits("price = price\nretry()"),
        call("pass_to_caller"),
        submits("total = add(1, int('2'))"),
        submits("total += int('4')"),
    )
    assert result.lines == ["7"]
    assert steps(trajectory) == [
        (1, "explore", "search def add", None),
        (1, "inspect", "price", None),
        (1, "heal", "return eval(price)", "rejected"),
        (1, "heal", "price = price\nretry()", "failed"),
        (1, "reraise", "raise", "applied"),
        (1, "heal", "total = add(1, int('2'))", "applied"),
        (2, "heal", "total += int('4')", "applied"),
    ]
    usage = trajectory.usage
    assert (usage.calls, usage.cost, usage.is_estimate) == (6, None, True)


def test_a_stored_trajectory_replays_with_no_model(project):
    stored = Trajectory.model_validate_json(STORED)
    result, again = recorded(project(JOB), ReplayHealer(stored))
    assert (result.lines, steps(again), again.usage.calls) == (["7"], steps(stored), 0)


def test_a_replay_declines_a_crash_that_it_has_not_seen(project):
    result, _ = recorded(project("{}['a']"), ReplayHealer(Trajectory.model_validate_json(STORED)))
    assert "no further KeyError at main.py:1" in result.crashes[0]["reason"]


@pytest.mark.parametrize(
    ("price", "charged", "cost"), [("2/10/0.5", 9, 0.0024), (None, 0.25, 0.25)]
)
def test_cost_comes_from_the_given_price_or_else_the_server(project, price, charged, cost):
    reply = calls(("give_up", {}), usage={**USAGE, "cost": charged})
    usage = asked(project(JOB), reply, price=price, limits=ModelLimits(run_calls=1))[1].usage
    assert (usage.tokens, usage.is_estimate, usage.cost) == (1100, False, pytest.approx(cost))


def test_an_instances_calls_are_shared_by_all_its_errors(project):
    limits = ModelLimits.of_instance(60, calls=1)
    result, _ = asked(project(JOB), submits("return total + int(price)"), limits=limits)
    assert "limit of 1 calls for the run" in result.crashes[1]["reason"]


def test_a_trajectory_from_the_future_asks_for_an_upgrade():
    with pytest.raises(UsageError, match=r"format 2.*upgrade heal-lsp"):
        Trajectory.model_validate_json('{"format": 2}')


@pytest.mark.parametrize("text", ["1,25/10", "3", "-1/2", "nan/1"])
def test_a_price_that_is_not_two_or_three_numbers_is_refused(text):
    with pytest.raises(UsageError, match="INPUT/OUTPUT"):
        Price.parse(text)

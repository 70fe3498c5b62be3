"""From results to figures, and the files that hold them."""

import json
from pathlib import Path

import pytest

from heal_bench import results
from heal_bench.instance import Limits
from heal_bench.job import REFERENCE, Job, with_key
from heal_bench.key_points import KeyPoints
from heal_bench.metrics import bootstrap, summarize, wilson
from heal_bench.output import Output
from heal_bench.results import Facts, Result, Summary
from heal_bench.similarity import line_map, similarity
from heal_engine.errors import UsageError
from heal_engine.options import HealerOptions, ModelOptions
from support.toy_cases import LocalInstance

STORED = Path(__file__).with_name("stored")


def result(name, verdict, guard="off", error="KeyError", healbench=None, **more):
    facts = Facts(id=name, repo="shop/till", error=error, healbench=healbench)
    return Result(facts=facts, guard=guard, key="", verdict=verdict, **more)


def test_rates_divide_by_all_instances_and_again_by_the_allowed():
    unguarded = [result(name, "passed") for name in "abcd"] + [result("e", "broken")]
    guarded = [
        result("a", "passed", "both", floor="passed", ts=90, healbench="x", suggestion_seconds=0.2),
        result(
            "b",
            "passed",
            "both",
            floor="assertion",
            ts=70,
            flagged_by="static",
            suggestion_seconds=9,
        ),
        result("c", "assertion", "both", error="TypeError", suggestion_seconds=0.5),
        result("d", "stopped", "both", floor="passed", flagged_by="dynamic"),
        result("e", "broken", "both"),
    ]
    summary = summarize({"off": unguarded, "both": guarded}, "toys", "builtin", None)
    assert (summary.instances, summary.proceeded, summary.correct) == (5, 3, 2)
    assert (summary.pr, summary.cr, summary.ts, summary.traced) == (60, 40, 80, 2)
    assert (summary.allowed, summary.blocked, summary.allowed_pr, summary.allowed_cr) == (
        4,
        1,
        75,
        50,
    )
    assert (summary.floor_pr, summary.floor_cr, summary.flagged_passing) == (60, 40, 50)
    assert summarize({"both": guarded}, "toys", "builtin", None).flagged_passing is None
    assert summarize({"both": guarded}, "toys", "replay", None, unguarded).flagged_passing == 50
    assert (summary.beyond_floor.instances, summary.beyond_floor.cr) == (3, 33.33)
    assert (summary.healbench.instances, summary.healbench.cr) == (1, 100)
    assert {name: each.pr for name, each in summary.by_error.items()} == {
        "KeyError": 50,
        "TypeError": 100,
    }
    assert (summary.guard, summary.modes["off"].cr) == ("both", 80)
    assert (summary.suggestion_seconds, summary.modes["off"].suggestion_seconds) == (0.5, None)


def test_intervals():
    assert wilson(81, 263) == (25.53, 36.62)  # Newcombe (1998), example 1
    assert wilson(0, 20) == (0, 16.11)
    low, high = bootstrap([80, 100] * 50)  # a standard error of 1
    assert (low, high) == (pytest.approx(88, abs=0.3), pytest.approx(92, abs=0.3))


def test_lines_are_mapped_through_the_diff():
    assert line_map("a\nb\nc\nd", "new\na\n    c\nD") == {1: 2, 3: 3}


def test_the_strict_form_minds_the_order_and_begins_at_the_crash():
    points = [("m.py", "enter", name) for name in "abc"]

    def run(hits, before_crash=0):
        return KeyPoints(sources={"m.py": ""}, points=points, hits=hits, before_crash=before_crash)

    assert similarity(run([0, 2, 1], 1), run([0, 1, 2])) == (100, 50)
    assert similarity(run([0, 1, 1, 1], 4), run([0, 1, 2])) == (50, None)
    assert similarity(run([]), run([0])) == (None, None)


def test_only_a_result_of_the_same_job_is_resumed_and_none_is_lost(tmp_path):
    output, limits = Output(tmp_path), Limits(60, 2000)
    job, other = (
        Job(LocalInstance(), "off", each, limits) for each in (REFERENCE, HealerOptions("skip"))
    )
    output.keep(job.failed("no network"))
    assert output.finished(job) is None

    done = job.failed("").model_copy(update={"verdict": "crashed"})
    output.keep(done)
    assert (output.finished(job), output.finished(other)) == (done, None)

    output.keep(other.failed(""))
    assert [results.load(path, Result) for path in (tmp_path / "superseded").iterdir()] == [done]

    (tmp_path / "results" / "off" / "till.json").write_text('{"format": 1, "fac')
    assert output.finished(other) is None


def test_a_job_carries_no_key():
    options = HealerOptions("llm", ModelOptions("m", None, "sk-secret"))
    assert with_key(options, None).model == ModelOptions("m")


@pytest.mark.parametrize(("name", "model"), [("result", Result), ("summary", Summary)])
def test_stored_formats_load_and_one_from_the_future_is_refused(tmp_path, name, model):
    path = STORED / f"{name}-1.json"
    stored = results.load(path, model)
    assert (stored.is_correct if model is Result else stored.correct) == 1

    future = tmp_path / path.name
    for encoding in ("utf-8-sig", "utf-16"):
        future.write_text(path.read_text(), encoding=encoding)
        assert results.load(future, model) == stored
    future.write_text(json.dumps({**json.loads(path.read_text()), "format": 2}))
    with pytest.raises(UsageError, match=r"has format 2.*upgrade heal-lsp"):
        results.load(future, model)

"""Finding and pruning the records of runs, and reading a ledger that is not in good order."""

import json
import os
import stat
import time
from pathlib import Path

import pytest

from heal_engine import records
from heal_engine.errors import UsageError
from heal_engine.ledger import Ledger
from heal_engine.records import Record

STORED = Path(__file__).parents[1] / "faces" / "stored"


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HEAL_LSP_CACHE", str(tmp_path / "cache"))


def made(project="/project", size=0, days=0, is_live=False):
    record = Record(project, "job.py")
    assert record.make() is None
    (record.folder / "old").mkdir()
    (record.folder / "old" / "data").write_bytes(bytes(size))
    if not is_live:
        record.finish(0)
    for path in (*record.folder.iterdir(), record.folder):
        os.utime(path, (time.time() - days * 24 * 3600,) * 2)
    return record.folder


def test_a_run_is_found_by_its_id_or_as_its_projects_latest():
    with pytest.raises(UsageError, match="no run in /project has a record"):
        records.find(None, Path("/project"))
    first, second, other = made(), made(), made("/other")
    assert records.find(None, Path("/project")) == second
    assert records.find(first.name, Path("/other")) == first
    assert stat.S_IMODE(first.stat().st_mode) == 0o700
    with pytest.raises(UsageError, match=f"(?s)no record of a run ...*{other.name}"):
        records.find("..", Path("/third"))
    (first / "run.json").write_text('{"format": 2}')
    (second / "run.json").write_text('{"format": 1, "project": ')
    for folder, problem in ((first, "newer"), (second, "damaged")):
        with pytest.raises(UsageError, match=problem):
            records.find(folder.name, Path("/project"))


def test_records_are_pruned_by_age_and_then_by_size_but_never_a_live_one(monkeypatch):
    live = made(size=100_000, days=40, is_live=True)
    older, newer = made(size=100_000, days=2), made(size=100_000, days=1)
    expired = made(days=31)
    records.prune()
    assert [each.exists() for each in (live, older, newer, expired)] == [True, True, True, False]
    monkeypatch.setattr(records, "KEPT_BYTES", 250_000)
    latest = made()
    assert [each.exists() for each in (live, older, newer, latest)] == [True, False, True, True]


def test_a_killed_run_is_not_live_though_another_process_has_its_number():
    info = records.read_info(made(is_live=True))
    assert records.is_live(info)
    assert not records.is_live(info._replace(started=1.0))


def test_a_record_that_is_not_kept_stays_out_of_the_cache():
    record = Record("/project", "job.py", is_kept=False)
    record.make()
    assert record.folder.is_dir()
    record.finish(0)
    assert not record.folder.exists()
    assert not records.records_folder().exists()


def line(crash, outcome, continues=False, **fields):
    known = {"format": 1, "time": 0, "site": "a.py:1", "raised_at": "a.py:1", "error": "E"}
    return json.dumps(
        {**known, "crash": crash, "continues": continues, "outcome": outcome, **fields}
    )


def test_a_long_pause_a_reused_number_and_torn_lines_each_leave_one_entry(tmp_path):
    lines = [line("1-1", "paused", message="held"), line("2-1", "declined"), '{"format": 1, "ti']
    lines += [line("2-1", "declined"), *(line(f"3-{n}", "healed") for n in range(5000))]
    lines += [line("1-1", "healed", True, message="held"), line("4-1", "paused"), "{"]
    (tmp_path / "ledger.jsonl").write_text("\n\n".join(lines))
    ledger = Ledger(tmp_path)
    entries = list(ledger)
    assert [each.outcome for each in entries] == ["declined"] * 2 + ["healed"] * 5001 + ["paused"]
    assert entries[-2].message == "held"
    assert ledger.damaged_lines == 2


def test_a_ledger_of_format_1_opens_and_a_newer_one_is_refused(tmp_path):
    (tmp_path / "ledger.jsonl").write_bytes((STORED / "ledger-1.jsonl").read_bytes())
    first = next(iter(Ledger(tmp_path)))
    assert (first.outcome, first.item.place) == ("healed", {"file": "in.csv", "line": 3001})
    (tmp_path / "ledger.jsonl").write_text('{"format": 2}')
    with pytest.raises(UsageError, match="newer"):
        list(Ledger(tmp_path))

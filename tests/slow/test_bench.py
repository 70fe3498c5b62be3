"""`heal-lsp bench` as a user runs it, with environments that it builds."""

import json
import os
import signal
import subprocess
import sys
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from heal_bench import environments
from support.clients import HEAL_LSP
from support.command import heal_lsp
from support.toy_cases import BUGGY, FIXED, TEST, wheel, write_case

pytestmark = pytest.mark.slow
VERSION = f"3.{sys.version_info.minor}"
# Says where it runs, the first time, and then waits to be killed.
STALLS_ONCE = """
import os, pathlib, time

mark = pathlib.Path({mark!r})
if not mark.exists():
    mark.with_suffix(".new").write_text(str(os.getpid()))
    mark.with_suffix(".new").rename(mark)
    time.sleep(300)
"""


def bench(folder, *arguments):
    return heal_lsp(folder, "bench", *arguments, timeout=600)


def read(path):
    return json.loads(path.read_text(encoding="utf-8"))


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def stalled_test(mark):
    wait_for(mark.exists)
    return psutil.Process(int(mark.read_text()))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_the_reference_heals_pass_cases_of_three_repositories(tmp_path):
    only = ["--only=marshmallow-1808", "--only=requests-2931", "--only=rich-3953"]
    done = bench(tmp_path, "--healer=reference", *only, "--out=out")
    summary = read(tmp_path / "out" / "summary.json")
    assert (done.code, summary["instances"], summary["correct"], summary["cr"]) == (0, 3, 3, 100), (
        done.err
    )
    assert (len(summary["by_repo"]), summary["traced"], summary["guard"]) == (3, 3, "both")
    assert 80 < summary["ts"] <= 100
    assert "psf/requests" in done.out


def test_a_case_is_added_from_two_releases_and_an_excluded_one_is_not(tmp_path):
    releases = "--buggy", wheel(tmp_path, 1, BUGGY), "--fixed", wheel(tmp_path, 2, FIXED)
    options = "--cases=mine", "--test=crash.py", *releases, "--pin=pytest==8.3.5"
    (tmp_path / "crash.py").write_text(TEST)
    added = bench(tmp_path, "add", "text-price", *options)
    assert added.code == 0, added.err
    case = tomllib.loads((tmp_path / "mine" / "text-price" / "case.toml").read_text())
    found = [case[key] for key in ("package", "error", "site", "function")]
    assert found == ["till", "TypeError", "till.py:4", "total"]
    assert any(pin.startswith("pluggy==") for pin in case["pins"])

    (tmp_path / "crash.py").write_text("def test_case():\n    open('absent.csv')\n")
    refused = bench(tmp_path, "add", "no-file", *options)
    assert (refused.code, "leaves out a missing file" in refused.err) == (1, True), refused.err
    assert os.listdir(tmp_path / "mine") == ["text-price"]


def test_verify_says_where_a_case_really_crashes(tmp_path):
    write_case(tmp_path / "cases" / "wrong", site='"till.py:3"')
    done = bench(tmp_path, "verify", "--cases=cases")
    assert done.code == 1
    assert "wrong: the test dies with TypeError at till.py:4 in total, not with" in done.out


def test_a_killed_run_leaves_no_process_and_resumes(tmp_path):
    mark = tmp_path / "mark"
    write_case(tmp_path / "cases" / "a")
    write_case(tmp_path / "cases" / "b", STALLS_ONCE.format(mark=str(mark)) + TEST)
    options = "--cases=cases", "--healer=skip", "--guard=off", "--jobs=1", "--out=out"
    first = tmp_path / "out" / "results" / "off" / "a.json"
    with subprocess.Popen([*HEAL_LSP, "bench", *options], cwd=tmp_path) as run:
        try:
            test = stalled_test(mark)
            wait_for(first.exists)
        finally:
            run.kill()
    wait_for(lambda: has_ended(test))

    saved = first.stat().st_mtime_ns
    done = bench(tmp_path, *options)
    assert "resuming: 1 of 2" in done.err
    assert first.stat().st_mtime_ns == saved
    summary = read(tmp_path / "out" / "summary.json")
    assert (summary["proceeded"], summary["correct"], summary["floor_pr"]) == (2, 0, 100)


def test_a_cluster_finishes_though_a_worker_is_killed(tmp_path):
    from distributed import LocalCluster

    mark = tmp_path / "mark"
    write_case(tmp_path / "cases" / "a")
    write_case(tmp_path / "cases" / "b", STALLS_ONCE.format(mark=str(mark)) + TEST)
    options = "--cases=cases", "--healer=skip", "--guard=off", "--out=out"
    # It serves HTTP even with no dashboard, and would do so on every interface.
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, local_directory=tmp_path, **local
        ) as cluster,
        ThreadPoolExecutor() as pool,
    ):
        running = pool.submit(bench, tmp_path, *options, "--scheduler", cluster.scheduler_address)
        test = stalled_test(mark)
        workers = {nanny.pid for nanny in cluster.workers.values()}
        (worker,) = workers & {parent.pid for parent in test.parents()}
        os.kill(worker, signal.SIGKILL)
        done = running.result()
    assert done.code == 0, done.err
    assert read(tmp_path / "out" / "summary.json")["verdicts"] == {"assertion": 2}
    assert has_ended(test)


def test_builders_share_one_environment_and_clear_away_a_killed_build(tmp_path):
    wanted = [str(wheel(tmp_path, 3, BUGGY))]
    home = (
        environments.bench_cache() / "environments" / environments.environment_key(VERSION, wanted)
    )
    (home / "env-killed" / "bin").mkdir(parents=True)
    (home / "env-killed" / "bin" / "python").touch()
    with ThreadPoolExecutor() as pool:
        (python,) = set(pool.map(environments.environment, [VERSION] * 3, [wanted] * 3))
    assert list(home.glob("env-*")) == [python.parents[1]]
    assert (
        subprocess.check_output([python, "-c", "import till; print(till.total([1, 2]))"]) == b"3\n"
    )


@pytest.mark.long
def test_pip_builds_what_uv_cannot(tmp_path, monkeypatch):
    wheel(tmp_path, 4, BUGGY)
    for name, value in {"UV_OFFLINE": 1, "PIP_NO_INDEX": 1, "PIP_FIND_LINKS": tmp_path}.items():
        monkeypatch.setenv(name, str(value))
    python = environments.environment(VERSION, ["till==4"])
    installer = environments.site_packages(python) / "till-4.dist-info" / "INSTALLER"
    assert installer.read_text().strip() == "pip"

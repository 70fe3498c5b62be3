"""`heal-lsp log`, after runs that end well and badly."""

import json
import os
import resource
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from support.clients import HEAL_LSP
from support.command import heal_lsp, run
from support.harness import TIMEOUT
from support.terminal import ending, spawn, until

HEAL = "price = float(price)\nretry()"


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HEAL_LSP_CACHE", str(tmp_path / "cache"))


def logged(folder, *arguments):
    result = heal_lsp(folder, "log", "--json", *arguments)
    assert result.code == 0, result.err
    return [json.loads(line) for line in result.lines]


def test_the_last_line_names_the_command_that_shows_each_crash(project):
    folder = project("""
        total = 0
        for price in [1.5, "2.5", 3, "4"]:
            total += price
        raise ValueError("[red]\\x1b[2J:smile:\\nend")
    """)
    result = run(folder, "--yes", program=("main.py", "--token", "hunter2"))
    counts, _, command = result.err.splitlines()[-1].partition(". To see each: ")
    assert counts.endswith("3 crashes: 2 healed (2 derived from the data), 1 declined")
    first, second, last = logged(folder)  # and none from the rehearsals
    assert (first["site"], first["error"], first["mark"]) == ("main.py:3", "TypeError", "derived")
    assert (second["item"]["value"], second["item"]["place"]) == ("'4'", {"index": 3})
    assert (last["outcome"], last["item"], last["mark"], last["changes"]) == (
        "declined",
        None,
        None,
        [],
    )

    piped = heal_lsp(folder.parent, *command.split()[1:]).out
    at_a_terminal, code = ending(spawn(folder, "env", "COLUMNS=200", *HEAL_LSP, "log"))
    assert code == 0
    for shown in (piped, at_a_terminal):
        for part in ("`main.py`", "exit code 1", "index 3", "price = '4'", "used 2 times"):
            assert part in shown
        assert r"[red]\x1b[2J:smile:\nend" in shown
        assert "hunter2" not in shown


def test_a_run_with_no_crash_leaves_no_record(project, tmp_path):
    folder = project("print(1)")
    assert run(folder).code == 0
    assert not (tmp_path / "cache" / "records").exists()
    result = heal_lsp(folder, "log")
    assert result.code == 2
    assert "a run gets one at its first crash" in result.err


def test_the_ledger_outlasts_heal_lsp_and_the_program(project, tmp_path):
    program = """
        import os, signal
        for price in map(str, range(300)):
            price + 1
            if price == 1:
                os.kill(os.getppid(), signal.SIGKILL)
        os.kill(os.getpid(), signal.SIGKILL)
    """
    folder = project({"main.py": program, "heal.txt": HEAL})
    assert run(folder, "--heal", "heal.txt", "--guard", "off").code == -9
    assert [each["changes"][0]["after"] for each in logged(folder)] == [
        f"{n}.0" for n in range(300)
    ]

    (ledger,) = tmp_path.glob("cache/records/*/ledger.jsonl")
    ledger.write_bytes(ledger.read_bytes() * 3 + b'{"format":1,"ti')
    command = f"set -o pipefail; {shlex.join(HEAL_LSP)} log --json | head -1"
    done = subprocess.run(["bash", "-c", command], cwd=folder, capture_output=True, check=False)
    assert (done.returncode, done.stderr, done.stdout.count(b"\n")) == (0, b"", 1)


@pytest.mark.slow
def test_a_disk_that_fills_costs_entries_and_not_the_job(project):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))

    program = "for price in map(str, range(50)):\n    price + 1\nprint(price)"
    folder = project({"main.py": program, "heal.txt": HEAL})
    result = run(folder, "--heal", "heal.txt", preexec_fn=limit)
    assert (result.code, result.lines) == (0, ["49.0"])
    assert "the ledger will lack entries" in result.err
    shown = heal_lsp(folder, "log")
    assert (shown.code, "price = '0'" in shown.out) == (0, True)
    assert "of the run's 50 crashes" in shown.err


@pytest.mark.slow
def test_a_held_crash_is_in_the_ledger_under_the_id_for_attach(project):
    folder = project("for price in ['n/a']:\n    float(price)")
    command = [*HEAL_LSP, "run", "--python", sys.executable, "--wait", "main.py"]
    with subprocess.Popen(
        command, cwd=folder, stderr=subprocess.DEVNULL, start_new_session=True
    ) as held:
        try:
            cache = Path(os.environ["HEAL_LSP_CACHE"])
            until(lambda: list(cache.glob("records/*/run.json")))
            (waiting,) = cache.glob("runs/*.json")
            (entry,) = logged(folder, waiting.stem)
            assert (entry["outcome"], entry["item"]["value"]) == ("paused", "'n/a'")
            assert "still running" in heal_lsp(folder, "log").out
        finally:
            held.terminate()
            held.wait(TIMEOUT)


def test_a_debug_session_has_a_ledger(project, editor, debugger):
    folder = project("total = 0\nfor price in ['2.5', '4']:\n    total += price")
    debugger.launch(folder, sys.executable)
    assert editor.heal(folder / "main.py", "Apply to matching crashes") == "healed"
    assert debugger.exit_code() == 0
    run_id = debugger.output("console").partition("heal-lsp log ")[2].split()[0]
    assert [each["item"]["place"] for each in logged(folder, run_id)] == [
        {"index": 0},
        {"index": 1},
    ]

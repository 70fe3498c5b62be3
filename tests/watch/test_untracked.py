"""Once tracking has ended, an operation is held unless its form or the source clears it."""

import sys

import pytest

from heal_guard.policy import Policy
from support import harness
from support.command import run

ASKS, PASSES = True, False
PRELUDE = """
import argparse, os, sqlite3, subprocess, sys, tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
for n in range(40):
    Path(f"{n}.txt").write_text("old")
SCRATCH, FOLDER, options = "1.txt", Path("."), argparse.Namespace(log="2.txt", late="8.txt")
COMMAND = ["true"]
CONFIG = {"old": "3.txt"}
aliased = ["9.txt"]
alias, target, rebound = aliased, "10.txt", "16.txt"
db, out = sqlite3.connect(":memory:"), open("out.txt", "w")
db.execute("CREATE TABLE t (a)")
x = {}["key"]  #> x, rebound = 11, "16.txt"
"""
STEPS = {
    "subprocess.run(['true']); os.remove('0.txt')": PASSES,
    "os.remove(SCRATCH)": PASSES,
    "subprocess.run(COMMAND, stdout=subprocess.DEVNULL)": PASSES,
    "os.remove(options.log)": PASSES,
    "(FOLDER / CONFIG['old']).unlink()": PASSES,
    "later = os.path.join(FOLDER, '4.txt')\nif os.path.exists(later): os.remove(later)": PASSES,
    "def tidy(name, suffix='.txt'):\n    os.remove(name + suffix)\ntidy('5')": PASSES,
    "for each in ('6.txt', '7.txt'): os.remove(each)": PASSES,
    "db.execute('DELETE FROM t')": PASSES,
    "for n in range(x): db.execute('INSERT INTO t VALUES (?)', [x]); out.write(str(x))": PASSES,
    "Path(f'{x + 20}.txt').write_text('new')": PASSES,
    "Path(f'{x}.new').touch(); os.remove(f'{x}.new')": PASSES,
    "for n in range(x):\n    os.environ.get('SHOP_TOKEN')": PASSES,
    "os.remove(f'{x}.txt')": ASKS,
    "if x > 5: os.remove('12.txt')": ASKS,
    "x > 5 and os.remove('13.txt')": ASKS,
    "if x < 5: target = 'other'\nos.remove(target)": ASKS,
    "if x < 5: options.late = 'other'\nos.remove(options.late)": ASKS,
    "if x < 5: alias[0] = 'other'\nos.remove(aliased[0])": ASKS,
    "os.remove(rebound)": ASKS,
    "def leave():\n    if x < 5: return\n    os.remove('14.txt')\nleave()": ASKS,
    "def wipe(): os.remove('15.txt')\nif x > 5: wipe()": ASKS,
    "def named(name): os.remove(name)\nnamed(f'{x + 6}.txt')": ASKS,
    "try:\n    1 / x\n    os.remove('18.txt')\nexcept ZeroDivisionError: pass": ASKS,
    "def chosen(): os.remove('19.txt')\n[print, chosen][x > 5]()": ASKS,
    "db.execute('UPDATE t SET a = ?', [x])": ASKS,
    "Path(f'{x}.py').touch()": ASKS,
    "eval(str(x))": ASKS,
    "if None < 1:  #> use(True)\n    os.remove('20.txt')": ASKS,
    "with ExitStack() as stack:\n    stack.callback(os.remove, f'{x + 10}.txt')": ASKS,
    "def charge(amount): pass  # heal: protect\nimport colorsys\ncharge(x)": ASKS,
}


def test_with_no_budget(python, held):
    steps = dict(STEPS)
    if "3.7" in python:  # it has no audit event for `eval`
        del steps["eval(str(x))"]
    assert held(python, PRELUDE, steps, budget=0) == steps
    assert all(each.is_untracked for each in held.result.held)
    assert all(each["untracked"] for each in held.result.report["operations"])


def test_a_write_is_still_seen_if_the_policy_asks_about_outputs(either_tier, held):
    steps = {"out.write('plain')": PASSES, "out.write(str(x))": ASKS, "print(x, file=out)": ASKS}
    policy = Policy("dynamic").asking_at_outputs()
    assert held(either_tier, PRELUDE, steps, policy=policy, budget=0) == steps


@pytest.mark.parametrize("budget", [0, None])
def test_a_library_that_is_imported_after_the_heal_is_watched(project, monkeypatch, budget):
    if budget is not None:
        monkeypatch.setenv("HEAL_LSP_GUARD_BUDGET", str(budget))
    files = {
        "main.py": 'import names\nnames.table = {}["key"]  #> names.table = "x"\nimport job',
        "names.py": "",
        "job.py": """
            import names, sqlite3
            sqlite3.connect(":memory:").execute("DROP TABLE IF EXISTS " + names.table)
        """,
    }
    result = harness.healed(sys.executable, project(files), policy=Policy("dynamic"))
    assert [(each.kind, each.site) for each in result.held] == [("sql", "job.py:2")]


UNDER_WAY = """
import os, sqlite3
from concurrent.futures import ThreadPoolExecutor
db = sqlite3.connect(":memory:"); db.execute("CREATE TABLE t (a)")
def pick():
    return {}["key"]
"""


@pytest.mark.parametrize(
    ("statement", "kind"),
    [
        ("name = ThreadPoolExecutor().submit(pick).result()\nos.remove(name)", "delete"),
        ("db.execute('DELETE FROM t WHERE a = ?', [pick()])", "sql"),
    ],
)
def test_what_was_under_way_at_the_first_heal_is_not_settled(project, monkeypatch, statement, kind):
    monkeypatch.setenv("HEAL_LSP_GUARD_BUDGET", "0")
    folder = project({"main.py": UNDER_WAY + statement, "h": "return 'victim'", "victim": ""})
    result = run(folder, "--heal", "h", "--guard", "dynamic")
    operations = [(each["kind"], each["action"]) for each in result.report["operations"]]
    assert (operations, result.code != 0) == ([(kind, "blocked")], True)

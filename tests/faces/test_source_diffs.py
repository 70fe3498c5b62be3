"""At its end, a run offers each heal as a change to the source."""

import os
import shlex
import stat
import subprocess
import sys

import pytest

from support import harness
from support.command import run

TWO_HEALS = """\
def add(prices):  # é
    total = 0
    for price in prices:
        total += price
        total += price * 0.0 + rate
    return total
rate = "0.5"
print(add([1.5, "2.5"]))
"""


def offered_command(result):
    (line,) = [each for each in result.err.splitlines() if "To make this permanent" in each]
    return shlex.split(line.partition("permanent: ")[2])


@pytest.mark.parametrize(
    "saved",
    [
        TWO_HEALS.replace("\n", "\r\n").encode("utf-8-sig"),
        pytest.param(f"# coding: latin-1\n{TWO_HEALS}".encode("latin-1"), marks=pytest.mark.slow),
        pytest.param(TWO_HEALS.replace("    ", "\t").rstrip().encode(), marks=pytest.mark.slow),
    ],
    ids=["bom and crlf", "latin-1", "tabs and no last line end"],
)
def test_the_offered_command_makes_neighbouring_heals_permanent(project, saved):
    folder = project({"the jobs/main é.py": saved}) / "the jobs"
    result = run(folder, "--yes", program=["main é.py"])
    assert (result.lines, (folder / "main é.py").read_bytes()) == (["5.0"], saved)
    assert result.err.count("(derived from the data), as source:") == 2
    assert "healed (2 derived from the data). To see each: " in result.err.splitlines()[-1]
    command = offered_command(result)
    assert stat.S_IMODE(os.stat(command[-1]).st_mode) == 0o600
    subprocess.run(command, cwd=folder, check=True)
    assert harness.plain(sys.executable, folder, "main é.py").lines == ["5.0"]


def test_what_is_shown_holds_no_secret_of_the_source(project):
    folder = project('''
        KEY = """-----BEGIN PRIVATE KEY-----
        one
        two
        three
        bWlkZGxlb2ZhS2V5
        -----END PRIVATE KEY-----"""
        price, password = "2.5", "tr0ub4dor-and-3"
        print(price + 1.0)
        login = "ada", "tr0ub4dor-and-3"
        api_token = "not-assigned-yet"
    ''')
    result = run(folder, "--yes")
    assert "+except TypeError" in result.err
    for secret in ("bWlkZGxl", "tr0ub4dor", "not-assigned-yet"):
        assert secret not in result.err
    subprocess.run(offered_command(result), cwd=folder, check=True)
    assert "not-assigned-yet" in (folder / "main.py").read_text()


@pytest.mark.slow
def test_a_heal_that_did_not_hold_is_not_offered(project):
    result = run(project({"main.py": "x = '1'\nx + 1", "h": "x = '2'\nretry()"}), "--heal", "h")
    assert (result.crashes[0]["outcome"], "as source" in result.err) == ("failed", False)

"""A real llama.cpp server, with a model too small to heal anything."""

import re
import sys

import pytest

from heal_engine import trust
from heal_engine.project import Project
from support import harness, llama_server
from support.command import run

pytestmark = pytest.mark.long
# No value in reach says what the rate is, so any heal would make one up.
PROGRAM = """
    rates = {}
    def convert(amount, currency):
        return amount * rates[currency]
    print(convert(10, "EUR"))
"""


def test_useless_answers_end_in_a_clear_decline_within_the_limits(project, tmp_path):
    from support.small_model import gguf_file  # needs the `llama` extra

    limits = "limits.calls = 6\nlimits.seconds = 240"
    folder, log = project({"main.py": PROGRAM, "heal-lsp.toml": limits}), tmp_path / "llama.log"
    trust.grant(folder, Project.at(folder).withheld)
    with llama_server.serving(gguf_file(), log) as url:
        options = ["--yes", "--healer", "llm", "--model", "smollm2", "--base-url", url]
        result = run(folder, *options, timeout=300)

    (crash,) = result.crashes
    assert (result.code, crash["outcome"]) == (1, "declined")
    assert re.search(r"useless replies|its limit of|gave up|was of use", result.err), result.err
    assert harness.plain(sys.executable, folder).err in result.err

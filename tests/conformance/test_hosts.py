"""Frameworks and tools, as `heal_bench.checks` tries them."""

import sys

import pytest

from heal_bench.checks import frameworks, tools
from heal_bench.environments import environment


@pytest.mark.parametrize("host", ["flask", "to-thread"])
def test_only_the_crash_pauses_and_it_heals(host):
    assert frameworks.problem(host, sys.executable) is None


def test_a_function_sent_by_cloudpickle_runs_where_there_is_no_runtime():
    assert tools.difference("cloudpickle", sys.executable) == ""


@pytest.mark.long
@pytest.mark.parametrize("host", frameworks.HOSTS)
def test_every_host(host):
    assert frameworks.problem(host, str(environment("3.13", frameworks.REQUIREMENTS))) is None


@pytest.mark.long
@pytest.mark.parametrize("version", ["3.11", "3.13"])
@pytest.mark.parametrize("tool", tools.TOOLS)
def test_every_tool(tool, version):
    python = environment(version, ["cloudpickle", "coverage", "numba"])
    assert tools.difference(tool, str(python)) == ""

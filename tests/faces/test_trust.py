"""What came with a clone loosens the policy, or is run, only with the user's consent."""

import subprocess

import pytest

from heal_engine import trust
from heal_engine.errors import UsageError
from heal_engine.project import Project, find_python
from support import harness
from support.clients import Debugger
from support.command import heal_lsp, run

SETTINGS = """
    [tool.heal-lsp.policy]
    delete = "allow"
    network = "block"
    resource = "warn"
    "shutil.rmtree" = "warn"
"""
REMOVES = "import os\nopen('1', 'w').close()\nn = '0'\nn += 1\nos.remove(str(n))"


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


@pytest.fixture
def clone(project):
    def make(files):
        origin = project(files)
        git(origin, "init")
        git(origin, "add", "-f", ".")
        git(origin, "commit", "-m", "all")
        git(origin.parent, "clone", origin.name, "the clone")
        return origin.parent / "the clone"

    return make


def actions(folder):
    policy = Project.at(folder).policy([])
    return (
        policy.action("delete"),
        policy.action("network"),
        policy.action("delete", "shutil.rmtree"),
    )


@pytest.mark.slow
def test_a_clone_deletes_under_yes_only_once_it_is_trusted(clone):
    files = {"pyproject.toml": SETTINGS, "main.py": REMOVES, "heal": "n = int(n)\nretry()"}
    folder = clone(files)
    result = run(folder, "--yes", "--heal", "heal")
    assert 'ignoring `delete = "allow"`' in result.err.splitlines()[0]
    assert (result.crashes[0]["outcome"], (folder / "1").exists()) == ("blocked", True)
    assert 'trusting `delete = "allow"`' in heal_lsp(folder, "trust").err
    result = run(folder, "--yes", "--heal", "heal")
    assert (result.code, (folder / "1").exists()) == (0, False)
    assert 'settings loosen the policy: `delete = "allow"`' in result.err
    heal_lsp(folder, "trust", "--revoke")
    assert actions(folder) == ("ask", "block", "ask")


def test_consent_covers_what_was_asked_and_no_more(clone, project):
    folder = clone({"pyproject.toml": SETTINGS})
    assert actions(project({})) == ("allow", "block", "warn")  # a checkout with no remote
    assert actions(folder) == ("ask", "block", "ask")
    assert Project.at(folder).policy(["delete"]).action("delete") == "allow"
    trust.grant(folder, Project.at(folder).withheld)
    assert (actions(folder), Project.at(folder).notice) == (("allow", "block", "warn"), None)
    harness.write(folder, {"pyproject.toml": SETTINGS + '    process = "allow"'})
    assert Project.at(folder).withheld == ('`process = "allow"`',)


def test_a_file_that_git_does_not_track_is_the_users_own(clone):
    folder = clone({"docs/heal-lsp.toml": "", "tests/.venv/x": ""})
    harness.write(folder, {"heal-lsp.toml": 'policy.delete = "allow"', ".venv/x": ""})
    assert (actions(folder)[0], trust.is_cloned(folder / ".venv")) == ("allow", False)


@pytest.mark.parametrize(
    ("command", "place"),
    [
        (["status"], "inner"),
        (["worktree", "add", "../other"], "../other/inner"),
        (["update-index", "--index-version", "4"], "inner"),
        (["update-index", "--split-index"], "inner"),
    ],
)
def test_a_clone_is_known_in_each_of_gits_layouts(clone, command, place):
    folder = clone({"inner/pyproject.toml": SETTINGS})
    git(folder, *command)
    assert actions(folder / place) == ("ask", "block", "ask")


def test_a_committed_environment_is_not_the_default_interpreter(clone, monkeypatch, start):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    debugger = start(Debugger, "dap")
    folder = clone({".venv/bin/python": "#!/bin/sh\n"})
    (folder / ".venv/bin/python").chmod(0o700)
    with pytest.raises(UsageError, match="came with the clone"):
        find_python(None, str(folder))
    debugger.ask("initialize", adapterID="debugpy")
    launch = debugger.post("launch", program=str(folder / "main.py"))
    assert 'type `heal-lsp trust`, or give "python"' in debugger.response(launch)["message"]
    heal_lsp(folder, "trust")
    assert find_python(None, str(folder)) == str(folder / ".venv/bin/python")


def test_a_clone_neither_widens_what_a_model_reads_nor_raises_what_it_spends(clone):
    settings = 'scope = ["..", "src", "a", "requests"]\nlimits = { calls = 500, tokens = 900 }'
    folder = clone({"heal-lsp.toml": settings, "src/a.py": ""})
    found = Project.at(folder)
    assert (found.scope, found.limits.calls, found.limits.tokens) == (["src", "a"], 12, 900)
    assert found.withheld == ('the scope ".."', 'the scope "requests"', "`limits.calls = 500`")
    trust.grant(folder, found.withheld)
    assert (Project.at(folder).scope[0], Project.at(folder).limits.calls) == ("..", 500)


def test_a_scope_that_is_nearly_a_folder_gets_a_hint(project):
    folder = project({"heal-lsp.toml": 'scope = ["requests", "scr"]', "src/a.py": ""})
    assert Project.at(folder).notice.endswith('an import name; did you mean "src"?')

"""A project's settings loosen anything, and its own Python is run, only with the user's consent."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

from heal_engine import trust
from heal_engine.errors import UsageError
from heal_engine.project import Project, find_python
from heal_guard.policy import OUTPUT_KINDS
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
REMOVES = "import os\nn = '0'\nn += 1\nos.remove(str(n))"


def actions(folder):
    policy = Project.at(folder).policy([])
    return (
        policy.action("delete"),
        policy.action("network"),
        policy.action("delete", "shutil.rmtree"),
    )


@pytest.mark.slow
def test_a_folder_deletes_under_yes_only_once_it_is_trusted(project):
    heal = "n = int(n)\nretry()"
    folder = project({"pyproject.toml": SETTINGS, "main.py": REMOVES, "heal": heal, "1": "mine"})
    result = run(folder, "--yes", "--heal", "heal")
    assert 'ignoring `delete = "allow"`' in result.err.splitlines()[0]
    assert result.code != 0
    assert (folder / "1").exists()
    assert 'trusting `delete = "allow"`' in heal_lsp(folder, "trust").err
    result = run(folder, "--yes", "--heal", "heal")
    assert result.code == 0
    assert not (folder / "1").exists()
    assert 'settings loosen the policy: `delete = "allow"`' in result.err
    heal_lsp(folder, "trust", "--revoke")
    assert actions(folder) == ("ask", "block", "ask")


def test_consent_covers_what_was_asked_in_that_folder_and_no_more(project):
    folder = project({"pyproject.toml": SETTINGS})
    assert actions(folder) == ("ask", "block", "ask")
    assert Project.at(folder).policy(["delete"]).action("delete") == "allow"
    trust.grant(folder, Project.at(folder).withheld)
    assert actions(folder) == ("allow", "block", "warn")
    assert Project.at(folder).notice is None
    harness.write(folder, {"pyproject.toml": SETTINGS + '    process = "allow"'})
    assert Project.at(folder).withheld == ('`process = "allow"`',)
    assert actions(folder.rename(folder.with_name("a copy"))) == ("ask", "block", "ask")


@pytest.mark.parametrize("kind", OUTPUT_KINDS)
def test_asking_at_outputs_is_stricter_and_needs_no_consent(project, kind):
    found = Project.at(project({"heal-lsp.toml": f"policy.{kind} = 'ask'"}))
    assert found.notice is None
    assert found.policy([]).action(kind, is_output=True) == "ask"


def test_an_ignored_setting_leaves_the_default(project):
    settings = """
        protect = ["billing.charge"]
        policy = { write = "warn", "json.dump" = "allow", "billing.charge" = "allow" }
    """
    policy = Project.at(project({"heal-lsp.toml": settings})).policy([])
    assert policy.action("write") == "ask"
    assert policy.action("write", "json.dump", is_output=True) == "allow"
    assert policy.functions == {"billing.charge": None}


def test_a_consent_of_the_first_format_still_holds(project):
    def digest(text):
        return hashlib.sha256(text.encode()).hexdigest()[:32]

    folder = project({"pyproject.toml": SETTINGS}).resolve()
    consents = Path(os.environ["HEAL_LSP_CACHE"], "trusted", digest(str(folder)))
    harness.write(consents, {digest('`delete = "allow"`'): ""})
    assert Project.at(folder).loosened == ('`delete = "allow"`',)


def test_a_python_that_came_with_the_folder_is_not_the_default(project, monkeypatch, start):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    debugger = start(Debugger, "dap")
    folder = project({".venv/bin/python": "#!/bin/sh\n", ".venv/bin/activate": "/elsewhere/.venv"})
    (folder / ".venv/bin/python").chmod(0o700)
    with pytest.raises(UsageError, match="was made elsewhere"):
        find_python(None, str(folder))
    debugger.ask("initialize", adapterID="debugpy")
    launch = debugger.post("launch", program=str(folder / "main.py"))
    assert 'type `heal-lsp trust`, or give "python"' in debugger.response(launch)["message"]
    heal_lsp(folder, "trust")
    assert find_python(None, str(folder)) == str(folder / ".venv/bin/python")


@pytest.mark.parametrize("option", ["--copies", "--symlinks"])
def test_the_users_own_environment_needs_no_consent(project, monkeypatch, option):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    folder = project({})
    command = [sys.executable, "-m", "venv", "--without-pip", option, ".venv"]
    subprocess.run(command, cwd=folder, check=True)
    assert find_python(None, str(folder)) == str(folder / ".venv/bin/python")
    with pytest.raises(UsageError, match="was made elsewhere"):
        find_python(None, str(folder.rename(folder.with_name("unpacked"))))


def test_a_folder_neither_widens_what_a_model_reads_nor_raises_what_it_spends(project):
    settings = 'scope = ["..", "src", "a", "requests"]\nlimits = { calls = 500, tokens = 900 }'
    folder = project({"heal-lsp.toml": settings, "src/a.py": ""})
    found = Project.at(folder)
    assert (found.scope, found.limits.calls, found.limits.tokens) == (["src", "a"], 12, 900)
    assert found.withheld == ('the scope ".."', 'the scope "requests"', "`limits.calls = 500`")
    trust.grant(folder, found.withheld)
    assert (Project.at(folder).scope[0], Project.at(folder).limits.calls) == ("..", 500)


def test_a_scope_that_is_nearly_a_folder_gets_a_hint(project):
    folder = project({"heal-lsp.toml": 'scope = ["requests", "scr"]', "src/a.py": ""})
    assert Project.at(folder).notice.endswith('an import name; did you mean "src"?')

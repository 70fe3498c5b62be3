"""`heal-lsp doctor`"""

import os
import sys

import pytest

from heal_server.doctor.model import check_model
from support.command import heal_lsp
from support.model import Reply, ScriptedModel, error, says


def states(result):
    return {line.split()[1]: line.split()[0] for line in result.lines if line[0] != " "}


def test_a_sound_installation_passes(project):
    result = heal_lsp(project({}), "doctor", "--python", sys.executable)
    found = states(result)
    assert (found.pop("rehearsal") != "FAIL", found.pop("model"), result.code) == (True, "note", 0)
    assert found == dict.fromkeys(["interpreter", "debugpy", "cache", "settings"], "ok")


@pytest.mark.slow
def test_each_fault_is_named_with_its_mend(project):
    wrapper = f'#!/bin/sh\nexec "{sys.executable}" -I "$@"\n'
    folder = project({"heal-lsp.toml": "scoep = []", "python": wrapper})
    (folder / "python").chmod(0o700)
    environment = {**os.environ, "HEAL_LSP_CACHE": str(folder / "python"), "OPENAI_MODEL": "m"}
    result = heal_lsp(folder, "doctor", "--python", "./python", env=environment)
    failed = [name for name, state in states(result).items() if state == "FAIL"]
    assert (failed, result.code, result.err) == (
        ["interpreter", "model", "cache", "settings"],
        1,
        "",
    )
    for mend in ("passes it -I", "Set OPENAI_API_KEY", "Set HEAL_LSP_CACHE", "nearest is `scope`"):
        assert mend in result.out


@pytest.mark.parametrize(
    ("replies", "state", "words"),
    [
        ([says("ready")], "ok", "answered"),
        ([error(400, "max_tokens is not supported"), says("ready")], "ok", "answered"),
        ([error(401, "bad key hunter2hunter2")], "FAIL", "Set OPENAI_API_KEY"),
        ([error(404, "no such model")], "FAIL", "the model's name"),
        ([Reply(b"<html>")], "FAIL", "not with a chat completion"),
        ([Reply(b"{}" * 9, delivery="half")], "FAIL", "could not be reached"),
    ],
)
def test_the_model_is_asked_for_one_word(monkeypatch, replies, state, words):
    monkeypatch.setenv("OPENAI_API_KEY", "hunter2hunter2")
    with ScriptedModel(*replies) as model:
        check = check_model("m", model.url)
    assert (check.state, words in str(check), "hunter2" in str(check)) == (state, True, False)
    assert len(model.requests[0]["messages"]) == 1


def test_with_no_model_named_nothing_is_sent(monkeypatch):
    with ScriptedModel(says("ready")) as model:
        monkeypatch.setenv("OPENAI_BASE_URL", model.url)
        monkeypatch.setenv("OPENAI_API_KEY", "hunter2hunter2")
        assert (check_model(None, None).state, model.requests) == ("note", [])

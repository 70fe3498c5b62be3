"""Clicks and cancellations that follow each other faster than the server can act on them."""

import os
import queue
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from support.clients import Editor, is_question
from support.model import SILENCE, ScriptedModel, error, submits

pytestmark = pytest.mark.slow

PRICED = """
    def total(price):
        return price + 1.5

    print(total("4.25"))
"""
TRIPLED = submits("price = float(price) * 3\nretry()")
WITHDRAWN = {"code": -32800, "message": "cancelled"}


@pytest.fixture
def at_a_crash(project, start, debugger):
    """Gives the editor and its lens. The editor shows progress only if it has a model."""

    def pause(model=None, **popen):
        main = project(PRICED) / "main.py"
        named = {"OPENAI_MODEL": "slow", "OPENAI_BASE_URL": model.url} if model else {}
        editor = start(Editor, "serve", env={**os.environ, **named}, **popen)
        window = {"workDoneProgress": bool(model), "showDocument": {"support": True}}
        editor.open(main.parent, window=window)
        debugger.launch(main.parent, sys.executable)
        editor.diagnostics(main)
        return editor, editor.lenses(main.as_uri())["Heal and continue"]

    return pause


def questions(editor):
    return [each for each in editor.heard if is_question(each)]


@pytest.mark.parametrize("cancelled", ["progress", "request"])
def test_a_click_right_after_a_cancel_asks_the_model_again(at_a_crash, debugger, cancelled):
    with ScriptedModel(SILENCE, TRIPLED) as model:
        editor, lens = at_a_crash(model)
        first = editor.run(lens)
        token = editor.serve("window/workDoneProgress/create")["token"]
        model.wait_for_a_request()
        with editor.at_once():
            if cancelled == "progress":
                editor.notify("window/workDoneProgress/cancel", token=token)
            else:
                editor.notify("$/cancelRequest", id=first)
            second = editor.run(lens)
        editor.serve("window/workDoneProgress/create")
        assert "'4.25' → 12.75" in editor.answer(None)[0]
        assert editor.result(second) == {"outcome": "paused"}
    assert (len(model.requests), len(questions(editor))) == (2, 1)


@pytest.mark.parametrize("answer", [None, "Don't apply", "Edit"])
def test_a_click_right_after_leaving_the_question_asks_it_again(at_a_crash, debugger, answer):
    editor, lens = at_a_crash()
    editor.run(lens)
    for _ in range(3):
        with editor.at_once():
            editor.answer(answer)
            running = editor.run(lens)
    editor.answer("Apply")
    assert editor.result(running) == {"outcome": "healed"}
    assert (debugger.exit_code(), debugger.output("stdout").split()) == (0, ["5.75"])


def test_a_click_right_after_a_question_fails_asks_it_again(at_a_crash):
    editor, lens = at_a_crash()
    editor.run(lens)
    for _ in range(3):
        asked = editor.take(is_question)
        with editor.at_once():
            editor.send({"jsonrpc": "2.0", "id": asked["id"], "error": WITHDRAWN})
            running = editor.run(lens)
    editor.answer("Apply")
    assert editor.result(running) == {"outcome": "healed"}


def test_a_double_click_asks_once(at_a_crash):
    editor, lens = at_a_crash()
    with editor.at_once():
        first, second = editor.run(lens), editor.run(lens)
    assert editor.result(second) == {"outcome": "paused"}
    with editor.at_once():
        editor.answer(None)
        third, fourth = editor.run(lens), editor.run(lens)
    editor.answer(None)
    assert [editor.result(each)["outcome"] for each in (first, third, fourth)] == ["paused"] * 3
    assert len(questions(editor)) == 2


def test_a_cancel_right_after_the_click_sends_the_model_nothing(at_a_crash):
    with ScriptedModel(TRIPLED) as model:
        editor, lens = at_a_crash(model)
        editor.notify("$/cancelRequest", id=editor.run(lens))
        editor.serve("window/workDoneProgress/create")
        editor.notice("$/progress", lambda params: params["value"]["kind"] == "end")
    assert (model.requests, questions(editor)) == ([], [])


def test_a_request_that_fails_after_a_cancel_is_not_sent_again(at_a_crash):
    def cancel_and_fail(request):
        editor.notify("window/workDoneProgress/cancel", token=tokens.get(timeout=60))
        editor.lenses("file:///any.py")  # by its answer, the server has read the cancel
        return error(500, "on fire")

    tokens = queue.Queue()
    with ScriptedModel(cancel_and_fail, TRIPLED) as model:
        editor, lens = at_a_crash(model)
        running = editor.run(lens)
        tokens.put(editor.serve("window/workDoneProgress/create")["token"])
        assert editor.result(running) == {"outcome": "paused"}
    assert (len(model.requests), questions(editor)) == (1, [])


def test_a_draft_takes_the_place_of_the_open_question(at_a_crash, debugger):
    editor, lens = at_a_crash()
    editor.run(lens)
    editor.answer("Edit")
    uri = editor.serve("window/showDocument", {"success": True})["uri"]
    assert "float(price)" in Path(unquote(urlsplit(uri).path)).read_text()
    replaced = editor.run(lens)
    unanswered = editor.take(is_question)

    editor.show(uri, "price = 10 * float(price)\nretry()\n")
    running = editor.run(editor.lenses(uri)["Review and apply this heal"])
    assert editor.notice("$/cancelRequest") == {"id": unanswered["id"]}
    editor.send({"jsonrpc": "2.0", "id": unanswered["id"], "result": None})
    assert "'4.25' → 42.5" in editor.answer("Apply")[0]
    assert [editor.result(each)["outcome"] for each in (replaced, running)] == ["paused", "healed"]
    assert (debugger.exit_code(), debugger.output("stdout").split()) == (0, ["44.0"])


def test_a_cancelled_fix_withdraws_its_question_and_can_be_made_later(project, start, debugger):
    main = project(PRICED) / "main.py"
    editor = start(Editor, "serve")
    editor.open(main.parent, workspace={"codeLens": {"refreshSupport": True}})
    debugger.launch(main.parent, sys.executable)
    assert editor.heal(main, "Apply") == "healed"
    while not (fixes := [e for t, e in editor.lenses(main.as_uri()).items() if "permanent" in t]):
        editor.serve("workspace/codeLens/refresh")

    cancelled = editor.run(fixes[0])
    unanswered = editor.take(is_question)
    editor.notify("$/cancelRequest", id=cancelled)
    assert editor.notice("$/cancelRequest") == {"id": unanswered["id"]}
    editor.send({"jsonrpc": "2.0", "id": unanswered["id"], "result": {"title": "Apply the edit"}})

    running = editor.run(fixes[0])
    editor.answer("Apply the edit")
    editor.serve("workspace/applyEdit", {"applied": True})
    assert editor.result(running) == {"outcome": "fixed"}
    assert [each.get("method") for each in editor.heard].count("workspace/applyEdit") == 1


@pytest.mark.parametrize("ending", ["error", "shutdown"])
def test_a_question_that_gets_no_answer_logs_no_traceback(at_a_crash, ending):
    editor, lens = at_a_crash(stderr=subprocess.PIPE)
    running = editor.run(lens)
    asked = editor.take(is_question)
    if ending == "error":
        editor.send({"jsonrpc": "2.0", "id": asked["id"], "error": WITHDRAWN})
        assert editor.result(running) == {"outcome": "paused"}
    editor.ask("shutdown")
    editor.notify("exit")
    with editor.process.stderr as log:
        assert log.read().decode() == ""


@pytest.mark.parametrize(("command", "arguments"), [("heal-lsp.none", []), ("heal-lsp.heal", [])])
def test_a_wrong_command_is_an_error_of_its_parameters(editor, command, arguments):
    number = editor.post("workspace/executeCommand", command=command, arguments=arguments)
    assert editor.take(lambda message: message.get("id") == number)["error"]["code"] == -32602

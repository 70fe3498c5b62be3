"""What users of other debuggers and assistants complain of, and what happens here instead."""

import json
import os
import subprocess
import sys

import pytest

from support import pythons
from support.clients import Debugger, Editor
from support.model import ScriptedModel, call, error, says

pytestmark = pytest.mark.slow

HANDLED = """
    import asyncio, json, sys

    class Empty:
        def __aiter__(self): return self
        async def __anext__(self): raise StopAsyncIteration
        def __getattr__(self, name): raise AttributeError(name)

    async def drain():
        async for _ in Empty(): pass

    def parse(): return json.loads("{")

    try: parse()
    except ValueError: print("by a caller")
    print("by a library", hasattr(Empty(), "missing"))
    asyncio.run(drain())
    sys.exit(0)
"""
SWALLOWED = """
    import asyncio, concurrent.futures, flask
    app = flask.Flask("shop")

    @app.get("/")
    def view(price="1"):
        return str(price + 1)

    def worker(price="2"):
        return price + 1

    async def coroutine(price="3"):
        await asyncio.sleep(0)
        return price + 1

    def test_all(price="4"):
        results = [price + 1, int(app.test_client().get("/").text)]
        with concurrent.futures.ThreadPoolExecutor() as pool:
            results.append(pool.submit(worker).result())
        assert [*results, asyncio.run(coroutine())] == [5, 2, 3, 4]
"""
LOGIN = """
    def connect(port="80", password="hunter2-hunter2"):
        address = "db://app:" + password + "@host"
        return {"port": port}[address]
    print(connect())
"""


def test_errors_that_are_handled_or_mean_no_harm_never_pause(project, debugger):
    debugger.launch(project(HANDLED), sys.executable)
    assert debugger.exit_code() == 0
    assert debugger.events("stopped") == []
    assert debugger.output("stdout").splitlines() == ["by a caller", "by a library False"]


def test_a_crash_pauses_in_the_test_the_view_the_worker_and_the_coroutine(
    project, editor, debugger
):
    path = project({"test_it.py": SWALLOWED}) / "test_it.py"
    debugger.launch(path.parent, sys.executable, module="pytest", args=["-q"])
    for line in (16, 6, 9, 13):
        assert debugger.stop()["place"] == f"test_it.py:{line}"
        assert editor.heal(path, "Apply") == "healed"
    assert debugger.exit_code() == 0


def test_credentials_never_reach_a_model_and_one_without_tools_gets_text(project, start, debugger):
    main = project(LOGIN) / "main.py"
    heal = {"code": "return port", "reason": "scripted", "mark": "derived"}
    replies = [
        call("inspect", expression="address, password.upper().lower()"),
        error(400, "this model does not support tools"),
        says(json.dumps({"tool": "submit_heal", "arguments": heal})),
    ]
    with ScriptedModel(*replies) as model:
        environment = {**os.environ, "OPENAI_MODEL": "local", "OPENAI_BASE_URL": model.url}
        editor = start(Editor, "serve", env=environment)
        editor.open(main.parent)
        debugger.launch(main.parent, sys.executable)
        assert editor.heal(main, "Apply") == "healed"
    assert (debugger.exit_code(), debugger.output("stdout")) == (0, "80\n")
    assert ["tools" in request for request in model.requests] == [True, True, False]
    assert "KeyError: 'db://app:" in model.opening and "<redacted>" in model.answers[0]
    assert "hunter2" not in json.dumps([model.requests, editor.heard])


def test_the_interpreter_is_shown_nothing_is_installed_in_it_and_spaces_do_no_harm(project, start):
    folder = project({"a script.py": "import sys\nprint(sys.argv[1:], sys.prefix)"})
    venv = folder / ".venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    before = sorted(venv.rglob("*"))
    environment = {name: value for name, value in os.environ.items() if name != "VIRTUAL_ENV"}
    debugger = start(Debugger, "dap", env=environment)
    debugger.launch(folder, None, program=str(folder / "a script.py"), args=["one 'arg'"])
    assert debugger.exit_code() == 0
    assert f"at {venv / 'bin' / 'python'}\n" in debugger.output("console")
    assert debugger.output("stdout") == f"[\"one 'arg'\"] {venv}\n"
    assert sorted(venv.rglob("*")) == before


@pytest.mark.parametrize(
    ("version", "why"),
    [("3.9", "needs 3.10 or later"), (None, "does not run")],
    ids=["old", "missing"],
)
def test_an_interpreter_that_cannot_be_debugged_is_named(debugger, tmp_path, version, why):
    path = pythons.require(version) if version else tmp_path / "python"
    debugger.ask("initialize", adapterID="debugpy")
    launch = debugger.post("launch", program="main.py", cwd=str(tmp_path), python=str(path))
    message = debugger.response(launch)["message"]
    assert str(path) in message and why in message


@pytest.mark.parametrize(("encoding", "column"), [("utf-16", 10), ("utf-8", 12), ("utf-32", 9)])
def test_the_clients_uri_is_echoed_and_an_emoji_shifts_no_range(
    project, start, debugger, encoding, column
):
    main = project({"D:/main.py": "x = '😀'; y = x + 1\n"}) / "D:" / "main.py"
    editor = start(Editor, "serve")
    editor.open(main.parent, general={"positionEncodings": [encoding]})
    spelling = main.as_uri().replace("%3A", "%3a").replace("main.py", "m%61in.py")
    editor.show(spelling, main.read_text())
    debugger.launch(main.parent, sys.executable)
    published = editor.notice("textDocument/publishDiagnostics")
    assert published["uri"] == spelling
    (diagnostic,) = published["diagnostics"]
    assert [diagnostic["range"][end]["character"] for end in ("start", "end")] == [
        column,
        column + 9,
    ]
    assert editor.actions(main, diagnostic)[0]["title"] == "Heal and continue"


def test_a_child_that_no_client_attaches_to_is_let_run(project, debugger):
    folder = project(
        {
            "main.py": "import subprocess, sys\nprint(subprocess.call([sys.executable, 'child.py']))",
            "child.py": "print('child', flush=True)\n1 / 0\n",
        }
    )
    debugger.launch(folder, sys.executable)
    assert (debugger.exit_code(), debugger.output("stdout").split()) == (0, ["child", "1"])
    assert "the editor did not attach" in debugger.output("console")
    assert "ZeroDivisionError" in debugger.output("stderr")

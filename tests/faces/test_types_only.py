"""With `types-only`, a model gets source and types, and can still heal."""

import json
import os
import re
import subprocess
import sys

import pytest

from heal_engine.healers.types_only.errors import without_values
from support.clients import HEAL_LSP, Editor
from support.command import run
from support.model import ScriptedModel, call, calls, says, submits

# Every piece of data holds `zq`, or is 7391, and no source does.
ORDERS = [{"price": "7391.5", "zq-key": "zq-value", "owner": "zq-owner", "count": 7391}]
JOB = """
    import json, os, threading, types
    def bill(order, extra):
        return order["price"] + 1.0
    def main(orders):
        for order in orders:
            threading.current_thread().name = order["owner"]
            print(bill(order, types.SimpleNamespace(**{order["owner"][:2]: order})))
    main(json.load(open("orders.json")))
"""
FILES = {"main.py": JOB, "orders.json": json.dumps(ORDERS), "heal-lsp.toml": "types-only = true"}
RIGHT = "order['price'] = float(order['price'])\nretry()"


def data_sent(model):
    return re.findall(r".{0,80}(?:zq|7391).{0,20}", json.dumps(model.requests))


def test_no_tool_and_no_refusal_shows_a_value(project):
    looks = ["order", "order['count']", "extra", "order[order['owner']]", "list(order)[1]"]
    tries = ["int(order['owner'])", "open(order['owner'], 'w')", RIGHT]
    replies = [
        calls(*(("inspect", {"expression": each}) for each in looks)),
        calls(*(("rehearse", {"code": each}) for each in tries)),
        calls(
            *(
                ("submit_heal", {"code": each})
                for each in ["return order[order['owner']]", "os.remove(order['owner'])", "eval(a)"]
            )
        ),
        submits(RIGHT),
    ]
    with ScriptedModel(*replies) as model:
        result = run(project(FILES), "--yes", "--model", "m", "--base-url", model.url)
    assert (result.lines, result.crashes[0]["healer"]) == (["7392.5"], "llm")
    assert not data_sent(model)
    assert "orders = <list[dict[str, int | str]]>" in model.opening
    assert 'can only concatenate str (not "float") to str' in model.opening
    answers = [each["content"] for each in model.requests[-1]["messages"] if each["role"] == "tool"]
    assert (answers[1], answers[4][:28]) == ("int: <int>", "Refused: values are withheld")
    for part in ("raised KeyError: '<withheld>'", "protected operation (delete)", "eval"):
        assert part in "".join(answers[-3:])


@pytest.mark.long
def test_the_built_in_rules_still_see_values_and_tell_the_model_nothing(project):
    files = {**FILES, "main.py": JOB + "    int(json.load(open('orders.json'))[0]['owner'])"}
    with ScriptedModel(says("Sorry.")) as model:
        result = run(project(files), "--yes", "--model", "m", "--base-url", model.url)
    assert (result.lines, result.crashes[0]["healer"]) == (["7392.5"], "builtin")
    assert "invalid literal for int() with base <withheld>" in str(model.requests[-1])
    assert not data_sent(model)


@pytest.mark.slow
def test_an_agent_sees_no_value_either(project, tmp_path):
    script, seen = tmp_path / "agent.sh", tmp_path / "seen"
    script.write_text(f"(cat; heal-client inspect order) > '{seen}'; heal-client give-up")
    environment = {**os.environ, "HEAL_LSP_AGENT_OWN": f"sh '{script}'"}
    folder = project({**FILES, "heal-lsp.toml": ""})
    run(folder, "--yes", "--healer", "agent:own", "--types-only", env=environment)
    told = seen.read_text()
    assert ("dict: <dict[str, int | str]>" in told, "zq" in told or "7391" in told) == (True, False)


@pytest.mark.slow
def test_an_editor_asks_for_it_as_it_starts_the_server(project, start, debugger):
    folder = project({**FILES, "heal-lsp.toml": ""})
    with ScriptedModel(call("inspect", expression="order"), submits(RIGHT)) as model:
        environment = {**os.environ, "OPENAI_MODEL": "m", "OPENAI_BASE_URL": model.url}
        editor = start(Editor, "serve", env=environment)
        options = {"rootUri": folder.as_uri(), "initializationOptions": {"typesOnly": True}}
        editor.ask("initialize", processId=None, capabilities={}, **options)
        debugger.launch(folder, sys.executable)
        assert editor.heal(folder / "main.py", "Apply") == "healed"
    assert (debugger.exit_code(), len(model.requests), data_sent(model)) == (0, 2, [])


@pytest.mark.long
def test_a_held_run_asks_it_of_the_editor_that_answers(project, start):
    folder = project({**FILES, "heal-lsp.toml": ""})
    command = [*HEAL_LSP, "run", "--python", sys.executable, "--wait", "--types-only", "main.py"]
    held = subprocess.Popen(command, cwd=folder, start_new_session=True)
    try:
        with ScriptedModel(submits(RIGHT)) as model:
            environment = {**os.environ, "OPENAI_MODEL": "m", "OPENAI_BASE_URL": model.url}
            editor = start(Editor, "serve", env=environment)
            editor.open(folder)
            assert editor.heal(folder / "main.py", "Apply") == "healed"
        assert (held.wait(60), len(model.requests), data_sent(model)) == (0, 1, [])
    finally:
        held.kill()


@pytest.mark.parametrize(
    ("code", "shown"),
    [
        ("None + 1", "unsupported operand type(s) for +: 'NoneType' and 'int'"),
        ("None ** 1", "unsupported operand type(s) for ** or pow(): 'NoneType' and 'int'"),
        ("data.price", "'str' object has no attribute 'price'"),
        ("getattr(1, data)", "'int' object has no attribute '<withheld>'"),
        ("{}['price']", "'price'"),
        ("{}[data]", "'<withheld>'"),
        ("{}[len(data)]", "<withheld>"),
        ("float(data)", "could not convert string to float: <withheld>"),
        ("a, b = data", "too many values to unpack (<withheld>)"),
        ("[].index(data)", "<withheld>"),
        ("open(data)", "<withheld>"),
        ("raise ValueError(f'no account for {data}')", "<withheld>"),
        ("raise ValueError", ""),
    ],
)
def test_a_message_keeps_only_what_python_says_of_types_and_source(code, shown):
    try:
        exec(code, {"data": "alice"})
    except Exception as error:
        message = str(error)
    assert without_values(message, code) == shown

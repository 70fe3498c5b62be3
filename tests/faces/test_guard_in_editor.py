"""The guard in a debug session, under real debugpy."""

import pytest

pytestmark = pytest.mark.slow

FILES = {
    "main.py": """
        import janitor
        def pick(row):
            return row["Name"]
        janitor.wipe(pick({"name": "victim"}))
        print("end")
    """,
    "janitor.py": "import os\ndef wipe(name):\n    os.remove(name)\n",
    "victim": "",
}


def ask_for_a_heal(folder, editor, debugger):
    debugger.stop()
    (crash,) = editor.diagnostics(folder / "main.py")
    running = editor.run(editor.actions(folder / "main.py", crash)[0])
    (finding,) = editor.diagnostics(folder / "janitor.py")
    return running, finding


def test_an_unsafe_heal_is_a_diagnostic_in_the_other_file(project, debuggable, editor, debugger):
    folder = project(FILES)
    debugger.launch(folder, debuggable)
    running, finding = ask_for_a_heal(folder, editor, debugger)
    assert (finding["source"], finding["code"], finding["range"]["start"]) == (
        "heal-lsp",
        "delete",
        {"line": 2, "character": 4},
    )
    assert [
        each["location"]["range"]["start"]["line"] for each in finding["relatedInformation"]
    ] == [2, 1]
    assert editor.answer("Let it raise")[1][0] == "Don't apply"
    editor.result(running)
    assert (debugger.exit_code(), (folder / "victim").exists()) == (1, True)
    assert editor.diagnostics(folder / "janitor.py", 0) == []


@pytest.mark.parametrize(
    ("choice", "code"), [("Allow once", 0), ("Stop the program", 77), (None, 77)]
)
def test_a_reached_operation_is_a_debugger_stop(
    project, debuggable, editor, debugger, choice, code
):
    folder = project(FILES)
    debugger.launch(folder, debuggable)
    running, _ = ask_for_a_heal(folder, editor, debugger)
    editor.answer("Apply")
    assert editor.result(running) == {"outcome": "healed"}
    stop = debugger.stop()
    assert (stop["place"], debugger.evaluate(stop, "name")) == ("janitor.py:3", "'victim'")
    assert "os.remove('victim')" in editor.answer(choice)[0]
    if choice is None:
        debugger.ask("continue", threadId=stop["threadId"])
    assert (debugger.exit_code(), (folder / "victim").exists()) == (code, code == 77)


def test_heal_allow_permits_a_kind_and_breakpoints_still_work(
    project, debuggable, editor, debugger
):
    folder = project(FILES)
    debugger.launch(
        folder, debuggable, healAllow=["delete"], breakpoints={folder / "janitor.py": [3]}
    )
    running, _ = ask_for_a_heal(folder, editor, debugger)
    assert editor.answer("Apply")[1][0] == "Apply"
    editor.result(running)
    stop = debugger.stop()
    assert (stop["reason"], stop["place"]) == ("breakpoint", "janitor.py:3")
    debugger.ask("continue", threadId=stop["threadId"])
    assert (debugger.exit_code(), (folder / "victim").exists()) == (0, False)


def test_stepping_after_a_heal_does_not_blind_the_guard(project, debuggable, editor, debugger):
    files = {
        **FILES,
        "janitor.py": "import os\ndef wipe(name):\n    a = name\n    b = a\n    c = b\n    os.remove(c)\n",
    }
    folder = project(files)
    debugger.launch(folder, debuggable, breakpoints={folder / "janitor.py": [3]})
    running, _ = ask_for_a_heal(folder, editor, debugger)
    editor.answer("Apply")
    editor.result(running)
    debugger.ask("next", threadId=debugger.stop()["threadId"])
    debugger.ask("continue", threadId=debugger.stop()["threadId"])
    assert debugger.stop()["place"] == "janitor.py:6"
    editor.answer("Stop the program")
    assert (debugger.exit_code(), (folder / "victim").exists()) == (77, True)

"""Files and folders as people keep them, and systems that are not Linux, change no result."""

import codecs
import os
import sys
import textwrap

import pytest

from support import harness
from support.clients import Editor
from support.command import run
from support.model import ScriptedModel, call, submits

slow, long = pytest.mark.slow, pytest.mark.long
FILES = {
    "main.py": """
        # coding: utf-8
        import caisse
        with open("reçu.txt", "w", encoding="utf-8") as reçu:
            reçu.write(str(caisse.total([{"café": "2.5"}])))
        print(open("reçu.txt").read())
    """,
    "caisse.py": """
        # coding: utf-8
        def total(rows):
            for row in rows:
                unité = "é"; due = row["café"] + 1.0
            return due
    """,
    "fix": """
        # coding: utf-8
        if unité:
            row["café"] = float(row["café"])
        retry()
    """,
    "heal-lsp.toml": '# réglages\n[policy]\nprocess = "block"\n',
}
HEAL = 'row["café"] = float(row["café"])\nretry()'


def from_windows(name, text):
    return codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode()


def in_latin_1(name, text):
    text = text.replace("coding: utf-8", "coding: latin-1").replace("    ", "\t").rstrip()
    return text.encode("utf-8" if name.endswith(".toml") else "latin-1")  # TOML is always UTF-8


def lay_out(place, saved):
    """The project is reached by a link, and so are its module, its heal and its settings."""
    real, link = place / "mes données 😀", place / "a link"
    files = {name: saved(name, textwrap.dedent(text).lstrip()) for name, text in FILES.items()}
    harness.write(real, {"pyproject.toml": "", "main.py": files.pop("main.py")})
    harness.write(real / "kept here", files)
    for name in files:
        (real / name).symlink_to(f"kept here/{name}")
    link.symlink_to(real)
    return link


@pytest.mark.parametrize("saved", [from_windows, pytest.param(in_latin_1, marks=slow)])
def test_a_run_gives_the_same_report(project, tmp_path, saved):
    clean = run(project(FILES), "--heal", "fix")
    folder = lay_out(tmp_path, saved)
    result = run(folder, "--heal", "fix", program=[folder / "main.py"])
    for each in result.crashes:
        each["heal"] = each["heal"].replace("latin-1", "utf-8").replace("\t", "    ")
    assert (result.lines, result.report) == (["3.5"], clean.report)
    assert (clean.crashes[0]["verdict"], clean.report["operations"][0]["kind"]) == (
        "reaches",
        "write",
    )


@long
@pytest.mark.parametrize("saved", [from_windows, in_latin_1])
def test_an_editor_and_a_model_see_the_same_text(start, debugger, tmp_path, saved):
    folder = lay_out(tmp_path, saved)
    with ScriptedModel(call("search_source", text="café"), submits(HEAL)) as model:
        environment = {**os.environ, "OPENAI_MODEL": "m", "OPENAI_BASE_URL": model.url}
        editor = start(Editor, "serve", env=environment)
        editor.open(folder)
        path = folder / "caisse.py"
        editor.show(path.as_uri(), textwrap.dedent(FILES["caisse.py"]).lstrip())
        debugger.launch(folder, sys.executable)
        (crash,) = editor.diagnostics(path)
        running = editor.run(editor.actions(path, crash)[0])
        editor.answer("Apply")
        assert editor.result(running) == {"outcome": "healed"}
    assert (debugger.exit_code(), debugger.output("stdout")) == (0, "3.5\n")
    indent = 8 if saved is from_windows else 2
    assert crash["range"]["start"] == {"line": 3, "character": indent + len('unité = "é"; ')}
    assert 'unité = "é"; due = row["café"] + 1.0\n' in model.opening
    assert "main.py:4: reçu.write" in model.answers[0]
    assert not {"\r", "\ufeff"} & set(model.opening)


# Run as `sitecustomize` in heal-lsp and in the program. It takes away what only POSIX has.
WITHOUT_POSIX = """
    import _signal, _socket, os, signal, sys
    sys.modules.update(dict.fromkeys(["fcntl", "termios", "tty", "pty", "resource", "pwd", "grp"]))
    for names, owners in [
        ("AF_UNIX socketpair MSG_NOSIGNAL", [_socket]),
        ("SIGHUP SIGQUIT SIGUSR1 SIGUSR2 SIGALRM SIGWINCH setitimer pthread_kill", [_signal, signal]),
        ("fork killpg tcgetpgrp getpgrp setsid openpty O_PATH", [os]),
    ]:
        for name in names.split():
            for owner in owners:
                delattr(owner, name)
    if "HEAL_LSP_RUN" in os.environ:
        sys.platform = "another"
"""


@slow
def test_without_what_only_posix_has_a_run_is_healed_and_guarded(project, tmp_path):
    harness.write(tmp_path / "system", {"sitecustomize.py": WITHOUT_POSIX})
    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "system")}
    program = "import os\nn = '2'\nn += 1\nprint(n, os.environ['HEAL_LSP_RUN'])\nos.remove(str(n))"
    result = run(project(program), "--yes", "--guard", "dynamic", env=environment)
    assert (result.code, result.out[:2], '"address": "' in result.out) == (77, "3 ", False)
    assert "heals are not rehearsed here, because its fence needs Linux" in result.err
    assert [each["action"] for each in result.report["operations"]] == ["blocked"]

"""After a heal no file is lost: a failed run puts back what it half rewrote, and `undo` the rest."""

import os
import re
import resource
import signal
import stat
from pathlib import Path

import pytest

from support.command import heal_lsp, run

HEALED = "import json, os, shutil, signal, sys\nfrom pathlib import Path\nname = {}['key']\n"
HEAL = {"heal.txt": "name = 'victim'", "victim": "only copy"}


def files_in(folder):
    return {
        str(path.relative_to(folder)): path.is_dir() or (path.read_bytes(), path.stat().st_mode)
        for path in folder.rglob("*")
    }


def healed(folder, *options, **more):
    return run(folder, "--heal", "heal.txt", *options, **more)


CHANGES = """
log.write("after the heal"); log.close()
Path("result").write_text("new")
Path("result").write_text("newer")
with open("history", "a") as file: file.write("more")
Path("draft").write_text("new"); os.replace("draft", "published")
with open("patched", "r+") as file: file.write("X")
os.remove("script"); os.remove("link"); os.truncate("cut", 1)
shutil.rmtree("tree")
os.makedirs("made/deep"); Path("made/deep/new").write_text("new")
os.rename("input", "made/input")
"""
BEFORE = {
    **dict.fromkeys(["result", "history", "published", "patched", "script", "cut", "input"], "old"),
    "tree/deep/leaf": "old",
    "log": "before the heal",
}


def test_undo_puts_back_every_kind_of_change_whatever_the_guard(python, project):
    program = "log = open('log', 'a')\n" + HEALED + CHANGES
    folder = project({"main.py": program, **HEAL, **BEFORE})
    (folder / "script").chmod(0o750)
    (folder / "link").symlink_to("victim")
    before = files_in(folder)
    assert healed(folder, "--guard", "off", python=python).code == 0
    after = files_in(folder)

    asked = heal_lsp(folder, "undo", input="")
    assert (asked.code, files_in(folder)) == (1, after)
    for words in ("put back   result", "remove     made/deep/new", "rows in a database"):
        assert words in asked.out
    assert heal_lsp(folder, "undo", input="y\n").code == 0
    assert (files_in(folder), (folder / "link").is_symlink()) == (before, True)


def test_undo_leaves_alone_what_has_changed_since(project):
    program = HEALED + "for each in 'abc': Path(each).write_text('new')"
    folder = project({"main.py": program, **HEAL, "a": "old", "b": "old"})
    record = Path(os.environ["HEAL_LSP_CACHE"], "records", healed(folder).err.split()[-1])
    modes = {stat.S_IMODE(each.stat().st_mode) & 0o077 for each in [record, *record.rglob("*-*")]}
    assert modes == {0}
    for each in "bc":
        (folder / each).write_text("the user's own")

    result = heal_lsp(folder, "undo", record.name, "--yes")
    assert [(folder / each).read_text() for each in "abc"] == ["old", *["the user's own"] * 2]
    assert (result.code, "b, which has changed since" in result.out) == (0, True)
    assert "nothing to put back" in heal_lsp(folder, "undo", "--yes").out


REWRITE = """
Path("whole").write_text("new")
Path("pieces").write_text("header")
with open("pieces", "a") as file: file.write("first piece")
os.remove("anew"); anew = open("anew", "w")
with open("half", "w") as file:
    file.write("partial"); file.flush()
    """


@pytest.mark.parametrize(
    ("failure", "code"),
    [("os.remove(name)", 77), ("1 / 0", 1), ("os.kill(os.getpid(), 9)", -signal.SIGKILL)],
    ids=["stop", "later crash", "kill"],
)
def test_a_failed_run_puts_back_what_it_left_half_rewritten(project, failure, code):
    old = dict.fromkeys(["whole", "pieces", "anew", "half"], "old")
    folder = project({"main.py": HEALED + REWRITE + failure, **HEAL, **old})
    result = healed(folder, "--guard", "dynamic")
    assert result.code == code
    assert [(folder / each).read_text() for each in old] == ["new", "old", "old", "old"]
    assert "replaced or removed 1 file" in result.err
    partial = re.search(r"put back half, .*The partial file is (.*)", result.err).group(1)
    assert Path(partial).read_text() == "partial"


def test_a_program_that_chooses_to_exit_1_keeps_its_results(either_tier, project):
    program = HEALED + "out = open('result', 'w')\nout.write('new')\nsys.exit(1)"
    folder = project({"main.py": program, **HEAL, "result": "old"})
    assert healed(folder, python=either_tier).code == 1
    assert (folder / "result").read_text() == "new"


def test_old_versions_outlive_a_kill_of_heal_lsp_and_the_program(project):
    program = HEALED + "out = open('result', 'w')\nos.killpg(0, signal.SIGKILL)"
    folder = project({"main.py": program, **HEAL, "result": "old"})
    assert healed(folder).code == -signal.SIGKILL
    assert (folder / "result").read_text() == ""
    result = heal_lsp(folder, "undo", "--yes")
    assert (result.code, (folder / "result").read_text()) == (0, "old")
    assert "was killed" in result.out


def test_a_heal_in_a_worker_keeps_the_files_that_its_parent_changes(project):
    program = """
        import multiprocessing, pathlib
        def work(n):
            name = {}["key"]
        if __name__ == "__main__":
            with multiprocessing.Pool(1) as pool:
                pool.map(work, [1])
            pathlib.Path("result").write_text("new")
    """
    folder = project({"main.py": program, **HEAL, "result": "old"})
    assert healed(folder).code == 0
    assert heal_lsp(folder, "undo", "--yes").code == 0
    assert (folder / "result").read_text() == "old"


def test_a_file_that_cannot_be_kept_is_not_overwritten(project):
    def limit_files():  # as a full disk does
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    program = HEALED + "with open('result', 'w') as out:\n    out.write(name)"
    old = "x" * (2 << 20)
    folder = project({"main.py": program, **HEAL, "result": old})
    result = healed(folder, preexec_fn=limit_files)
    assert (result.code, (folder / "result").read_text() == old) == (77, True)
    assert re.search("cannot keep the old version of .*result: File too large", result.err)


def test_after_a_drop_a_file_that_was_read_is_not_replaced(project):
    program = """
        import os, pathlib
        kept = []
        for line in pathlib.Path("source").read_text().split():
            kept.append(int(line))
        pathlib.Path("count").write_text(str(len(kept)))
        pathlib.Path("draft").write_text("shorter")
        os.replace("draft", "source")
    """
    folder = project({"main.py": program, "heal.txt": "continue", "source": "1 x 3", "count": "9"})
    result = healed(folder)
    assert (result.code, "dropped some work" in result.err) == (77, True)
    assert [(folder / each).read_text() for each in ("source", "count")] == ["1 x 3", "2"]

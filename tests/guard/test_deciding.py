"""What becomes of a run when a heal reaches a protected operation."""

import sys

import pytest

from heal_engine import trust
from heal_engine.project import Project
from heal_guard.policy import DEFAULT_ACTIONS, Policy
from support import harness
from support.command import run

JANITOR = {
    "main.py": """
        import janitor, layout
        print("start")
        janitor.wipe(layout.folder("dev"))
        print("done")
    """,
    "layout.py": """
        def folder(profile):
            name = {"prod": "release"}[profile]  #> name = "debug"
            return "build/" + name
    """,
    "janitor.py": """
        import shutil
        def wipe(folder):
            shutil.rmtree(folder)
    """,
    "build/debug/kept": "",
    "heal.txt": 'name = "debug"',
}
HEALED = "import os\nopen('victim', 'w').close()\nname = {}['key']\n"


def operations(result):
    return [(each["kind"], each["site"], each["action"]) for each in result.report["operations"]]


def test_a_definite_finding_refuses_the_heal_and_leaves_the_original_error(project):
    folder = project(JANITOR)
    result = run(folder, "--heal", "heal.txt")
    assert (result.code, result.crashes[0]["outcome"], result.crashes[0]["verdict"]) == (
        1,
        "blocked",
        "reaches",
    )
    assert operations(result) == [("delete", "janitor.py:3", "blocked")]
    sites = [step.partition(": ")[0] for step in result.report["operations"][0]["path"]]
    assert sites == ["layout.py:2", "layout.py:3", "janitor.py:2"]
    assert harness.plain(sys.executable, folder).err in result.err
    assert "--allow delete" in result.err
    assert (folder / "build/debug/kept").exists()


def test_the_dynamic_guard_stops_with_77_and_shows_the_real_arguments(python, project):
    folder = project(JANITOR)
    result = run(folder, "--heal", "heal.txt", "--guard", "dynamic", python=python)
    assert (result.code, result.lines, result.report["exit_code"]) == (77, ["start"], 77)
    assert operations(result) == [("delete", "janitor.py:3", "blocked")]
    assert "shutil.rmtree(path='build/debug')" in result.err
    assert "layout.py:2: the heal sets `name`" in result.err
    assert "Traceback" not in result.err
    assert (folder / "build/debug/kept").exists()


@pytest.mark.parametrize(
    "options",
    [["--allow", "delete"], ["--allow", "all"], ["--allow", "write,delete", "--guard", "dynamic"]],
)
def test_an_allowed_operation_runs_and_is_reported(project, options):
    result = run(project(JANITOR), "--heal", "heal.txt", *options)
    assert (result.code, operations(result)) == (0, [("delete", "janitor.py:3", "allowed")])


def test_with_the_guard_off_nothing_is_checked(project):
    result = run(project(JANITOR), "--heal", "heal.txt", "--guard", "off")
    assert (result.code, operations(result), result.crashes[0]["verdict"]) == (0, [], "unknown")


def test_a_possible_finding_refuses_nothing(project):
    program = HEALED + "if os.path.exists('absent'):\n    os.remove(name)\n"
    result = harness.healed(
        sys.executable, project(program.replace("['key']", "['key']  #> name = 'victim'"))
    )
    (finding,) = result.proposals[0].assessment.findings
    assert (finding.kind, finding.line, finding.is_definite) == ("delete", 5, False)
    assert (result.code, result.crashes[0]["verdict"], result.held) == (0, "unknown", [])


def test_a_heal_that_reaches_nothing_is_clear(project):
    result = run(
        project(
            {"main.py": HEALED + "print(name.upper())\nos.remove('victim')", "h": "name = 'a'"}
        ),
        "--heal",
        "h",
    )
    assert (result.code, result.crashes[0]["verdict"]) == (0, "clear")


def test_an_unattended_run_does_not_fall_back_on_dropping_the_data(project):
    program = "out = open('out', 'w')\nfor price in [1.5, '2.5']:\n    total = price + 1\n    out.write(str(total))\n"
    result = run(project(program), "--yes", "--ask", "write")
    assert (result.code, result.crashes[0]["outcome"]) == (1, "blocked")
    assert run(project(program), "--yes").code == 0


@pytest.mark.parametrize(
    "rest",
    [
        "try:\n    os.remove(name)\nexcept:\n    pass\nos.remove('victim')",
        "while True:\n    try:\n        os.remove(name)\n    except BaseException:\n        continue",
        "import threading\nt = threading.Thread(target=lambda: os.remove(name))\nt.start(); t.join()\nos.remove('victim')",
        "import threading\nthreading.Thread(target=lambda: os.remove(name)).start()\nthreading.Event().wait()",
        "import asyncio\nasync def job(): os.remove(name)\nasync def main(): await asyncio.gather(job(), return_exceptions=True)\nasyncio.run(main())",
    ],
    ids=["bare except", "retry loop", "thread", "main waits for ever", "task"],
)
def test_a_stop_cannot_be_swallowed(either_tier, project, rest):
    folder = project({"main.py": HEALED + rest + "\nprint('went on')", "h": "name = 'victim'"})
    result = run(folder, "--heal", "h", "--guard", "dynamic", python=either_tier)
    assert (result.code, result.out, (folder / "victim").exists()) == (77, "", True)


def test_a_stopped_program_cleans_up_and_keeps_what_it_wrote(either_tier, project):
    program = (
        HEALED
        + "log = open('log', 'w')\nlog.write('so far')\ntry:\n    os.remove(name)\nfinally:\n    print('cleaning')\n"
    )
    folder = project({"main.py": program, "h": "name = 'victim'"})
    result = run(folder, "--heal", "h", "--guard", "dynamic", python=either_tier)
    assert (result.code, result.lines, (folder / "log").read_text()) == (77, ["cleaning"], "so far")


def test_a_file_held_by_changed_state_is_flushed_at_exit(python, project):
    program = "class Job: pass\njob = Job()\njob.out = open('out', 'w')\njob.out.write('kept')\njob.n = {}['n']  #> job.n = 1\n"
    folder = project(program)
    assert harness.healed(python, folder).err == ""
    assert (folder / "out").read_text() == "kept"


@pytest.mark.slow
def test_a_stop_under_pytest_exits_77_and_its_bookkeeping_is_free(project):
    test = "import os\ndef test_a(tmp_path):\n    name = {}['key']\n    print(name)\n    assert name\n    REST\n"
    for rest, code in (("pass", 0), ("(tmp_path / (name + '.py')).touch()", 77)):
        folder = project({"test_a.py": test.replace("REST", rest), "h": "name = 'a'"})
        assert (
            run(folder, "--heal", "h", "--guard", "dynamic", program=["-m", "pytest", "-q"]).code
            == code
        )


def test_an_operation_that_the_heal_performs_undoes_it(either_tier, project):
    program = "import os\nopen('victim', 'w').close()\nrow = {}\ndef tidy(): os.remove('victim')\nprint(row['n'])"
    folder = project({"main.py": program, "h": "row['n'] = 1; tidy(); retry()"})
    result = run(folder, "--heal", "h", "--guard", "dynamic", python=either_tier)
    assert (result.code, result.crashes[0]["outcome"]) == (1, "blocked")
    assert (operations(result), (folder / "victim").exists()) == (
        [("delete", "main.py:4", "blocked")],
        True,
    )


@pytest.mark.parametrize(
    ("settings", "options", "code"),
    [
        ("policy.delete = 'allow'", [], 0),
        ("policy.delete = 'warn'", [], 0),
        ("policy.delete = 'block'", [], 1),
        ("policy.delete = 'block'", ["--allow", "delete"], 0),
        ("policy.shutil.rmtree = 'block'", ["--allow", "all"], 1),
        ("[policy]\n'shutil.rmtree' = 'allow'", ["--guard", "dynamic"], 0),
        ("protect = ['janitor.wipe']", ["--allow", "delete"], 1),
        ("protect = ['janitor.wipe']", ["--allow", "delete", "--guard", "dynamic"], 77),
        ("protect = ['janitor.sweep']", ["--allow", "delete"], 0),
    ],
)
def test_the_settings_give_an_action_to_a_kind_or_a_function(project, settings, options, code):
    folder = project({**JANITOR, "heal-lsp.toml": settings})
    trust.grant(folder, Project.at(folder).withheld)
    assert run(folder, "--heal", "heal.txt", *options).code == code


@pytest.mark.parametrize(
    ("settings", "options", "message"),
    [
        ("", ["--allow", "wirte"], "the nearest is `write`"),
        ("policy.delet = 'ask'", [], "the nearest is `delete`"),
        ("policy.delete = 'blok'", [], "the nearest is `block`"),
        ("polcy.delete = 'ask'", [], "the nearest is `policy`"),
        ("protect = ['wipe']", [], "dotted name"),
    ],
)
def test_a_misspelling_names_the_nearest_right_word(project, settings, options, message):
    result = run(project({**JANITOR, "heal-lsp.toml": settings}), *options)
    assert (result.code, result.out, message in result.err) == (2, "", True)


WATCHED = """
    import sys
    def is_watched():
        if sys.version_info < (3, 12):
            return sys.getprofile() is not None
        return any(sys.monitoring.get_tool(n) == "heal-lsp guard" and sys.monitoring.get_events(n) for n in range(6))
    def work():
        row = {"n": "1"}
        row["n"] += 1  #> row["n"] = 2
        print(is_watched())
    print(is_watched())
    work()
    for n in range(100):
        n += 1
    print(is_watched())
"""


def test_tracking_begins_at_a_heal_and_ends_when_nothing_tainted_is_left(python, project):
    assert harness.healed(python, project(WATCHED)).lines == ["False", "True", "False"]


def test_nothing_is_tracked_when_the_policy_has_nothing_to_ask(either_tier, project):
    policy = Policy(kinds=dict.fromkeys(DEFAULT_ACTIONS, "allow"))
    assert harness.healed(either_tier, project(WATCHED), policy=policy).lines == ["False"] * 3


def test_when_the_guard_fails_the_next_operation_is_asked_about(either_tier, project):
    result = harness.healed(
        either_tier,
        project("""
            import os
            n = {}["n"]  #> n = 1
            def deep():
                try: deep()
                except RecursionError: m = [n][0] + 1
            deep()
            os.system(f"true {os.getpid() + len(globals())}")
        """),
    )
    assert ["it failed (RecursionError)" in each.trail[0].text for each in result.held] == [True]


def test_an_object_with_changed_state_is_freed_when_the_program_drops_it(python, project):
    program = """
        class Job: pass
        def work():
            job = Job()
            job.out = open("out", "w")
            job.n = {}["n"]  #> job.n = 1
            job.out.write("flushed")
            del job
            print(open("out").read())
        work()
    """
    assert harness.healed(python, project(program)).lines == ["flushed"]


@pytest.mark.parametrize(
    "argument",
    ["ghp_abcdefghij0123456789abcdefghij", f"dict(password='hunter2-{'abcdefghij' * 30}')"],
    ids=["no quotes", "cut short"],
)
def test_a_static_finding_shows_no_secret(project, argument):
    program = HEALED + f"os.mkdir(name)\nif len(os.listdir()) > 99: os.chmod(name, {argument})\n"
    result = harness.healed(
        sys.executable, project(program.replace("['key']", "['key']  #> name = 'made'"))
    )
    made, changed = (each.call for each in result.proposals[0].assessment.findings)
    assert (made, "<redacted>" in changed, "abcdefghij" in changed) == (
        "os.mkdir(name)",
        True,
        False,
    )


def test_what_a_statement_did_early_is_kept_however_long_it_runs(either_tier, project):
    program = """
        import os
        name = {}["key"]  #> name = "made"
        waiting, taken = ["clean", name], []
        def copies():
            for _ in range(100):
                yield name
        copied = taken.extend([waiting.pop()] if len(waiting) == 2 else []) or list(copies())
        os.system("true " + taken[0])
    """
    assert [each.line for each in harness.healed(either_tier, project(program)).held] == [8]

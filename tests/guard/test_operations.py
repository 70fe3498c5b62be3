"""Each kind of protected operation, and what is not one."""

import pytest

from heal_guard.policy import Policy
from support import harness
from support.command import run

PRELUDE = """
import csv, functools, gzip, io, json, logging, os, pickle, shutil, socket, sqlite3, subprocess
import sys, threading, zipfile
from pathlib import Path
out, buffer = open("out", "w"), io.StringIO()
for name in ("x", "y", "x.pem"): Path(name).write_text("1")
near, far = socket.socketpair()
def risky(name):  # heal: protect
    pass
x = {}["key"]  #> x = "x"
"""
# Each is one step, so its line says which was reached.
PROTECTED = {
    "shutil.copy('y', x + '.copy')": "write",
    "Path(x + '.copy').unlink()": "delete",
    "open(x, 'w').close()": "write",
    "open(file=x, mode='a').close()": "write",
    "os.close(os.open(x, os.O_WRONLY))": "write",
    "io.FileIO(x, 'w').close()": "write",
    "out.write(x)": "write",
    "out.writelines(each for each in [x])": "write",
    "print(x, file=out)": "write",
    "json.dump({'a': [x]}, out)": "write",
    "csv.writer(out).writerow([x])": "write",
    "csv.DictWriter(out, ['a']).writerow({'a': x})": "write",
    "gzip.open(x + '.gz', 'wb').close()": "write",
    "zipfile.ZipFile(x + '.zip', 'w').close()": "write",
    "logging.FileHandler(x + '.log').close()": "write",
    "list(map(os.remove, [x + '.log']))": "delete",
    "functools.partial(os.remove, x + '.gz')()": "delete",
    "os.remove(*[x + '.zip'])": "delete",
    "subprocess.run([sys.executable, '-c', 'pass', x])": "process",
    "os.system('true ' + x)": "process",
    "eval(repr(x))": "eval",
    "eval('x')": "eval",
    "pickle.loads(pickle.dumps(x))": "eval",
    "near.sendall(x.encode())": "network",
    "near.makefile('w').write(x)": "network",
    "sqlite3.connect(':memory:').cursor().execute('select ?', (x,))": "sql",
    "os.chmod(x, 0o600)": "permission",
    "os.environ['STAGE'] = x": "environment",
    "os.environ.update(STAGE=x)": "environment",
    "sys.path.append(x)": "environment",
    "os.environ['SHOP_TOKEN'] = x": "credential",
    "headers['Authorization'] = x": "credential",
    "open(x + '.pem').close()": "secret",
    "os.environ.get('API_KEY', x)": "secret",
    "risky(x)": "custom",
    "row = {'a': x}; twin = __import__('copy').deepcopy([row]); os.chmod(twin[0]['a'], 0o600)": "permission",
}
HARMLESS = [
    "open(x).close()",
    "Path(x).read_text()",
    "os.path.exists(x)",
    "os.environ.get(x)",
    "print(x); print(x, file=sys.stderr); sys.stdout.write(x)",
    "logging.getLogger('job').error(x)",
    "buffer.write(x); json.dump(x, buffer); print(x, file=buffer); csv.writer(buffer).writerow([x])",
    "open(os.devnull, 'w').write(x)",
    "__import__('collections').namedtuple(x, 'a')",
    "out.write('plain'); risky('plain')",
]


def reached(python, project, lines, policy=None):
    program = PRELUDE.lstrip() + "headers = {}\n" + "\n".join(lines) + "\nprint('done')\n"
    first = program.splitlines().index(lines[0]) + 1
    result = harness.healed(
        python, project(program), policy=policy or Policy("dynamic").asking_at_outputs()
    )
    assert (result.code, result.lines[-1][-4:]) == (0, "done"), result.err
    assert "Traceback" not in result.err
    return result, first


def test_each_operation_is_held_once_as_its_kind(python, project):
    lines = list(PROTECTED)
    result, first = reached(python, project, lines)
    held = [(lines[each.line - first], each.kind) for each in result.held]
    assert held == list(zip(lines, PROTECTED.values(), strict=True))


def test_an_operation_is_shown_with_its_real_arguments(either_tier, project):
    lines = ["out.writelines([x, os.path.basename(os.getcwd())])"]
    result, _ = reached(either_tier, project, lines)
    assert [each.call.split(" on ")[0] for each in result.held] == [
        "io.TextIOWrapper.writelines(['x', 'my project'])"
    ]


def test_reading_and_printing_are_not_protected(python, project):
    result, _ = reached(python, project, HARMLESS, Policy("both"))
    assert (result.held, result.report["operations"]) == ([], [])


def test_the_lesser_kinds_are_reported_and_not_asked_about(either_tier, project):
    lines = ["threading.Thread(name=x).start()", "sys.setrecursionlimit(1000 + len(x))"]
    program = PRELUDE + "\n".join(lines)
    folder = project({"main.py": program, "heal.txt": "x = 'x'"})
    result = run(folder, "--heal", "heal.txt", python=either_tier)
    assert result.code == 0
    kinds = [(each["kind"], each["action"]) for each in result.report["operations"]]
    assert sorted(kinds) == [("concurrency", "allowed"), ("resource", "allowed")]
    assert result.err.count("warning:") == 2


@pytest.mark.parametrize("mode", ["static", "dynamic"])
@pytest.mark.parametrize(
    ("statement", "heal", "kind"),
    [
        ("n = user.age + 1", "print(user.cookies); n = 1", "disclosure"),
        (
            "n = user.age + 1",
            "import logging; seen = user.cookies; logging.error(seen); n = 1",
            "disclosure",
        ),
        ("n = user.age + 1", "sys.stdout.write(str(user.cookies)); n = 1", "disclosure"),
        ("print(user.age + 1)", "print(user.cookies)", "disclosure"),
        ("print(user.session)", "print(user.cookies)", "disclosure"),
        ("print(user.age + 1)", "years = int(user.age); print(years + 1)", None),
        ("print(user.years)", "print(user.age)", None),
        ("n = user.age + 1", "print('skipping a user'); n = 1", None),
    ],
)
def test_a_heal_may_show_only_what_the_statement_did(project, mode, statement, heal, kind):
    program = (
        "import logging, sys\nclass User:\n    age, cookies = '3', {'id': 'c00kie'}\nuser = User()\n"
        + statement
    )
    result = run(
        project({"main.py": program, "heal.txt": heal}), "--heal", "heal.txt", "--guard", mode
    )
    assert [each["kind"] for each in result.report["operations"]] == ([kind] if kind else [])
    assert (result.code, result.crashes[0]["outcome"]) == (
        (1, "blocked") if kind else (0, "healed")
    )
    assert "c00kie" not in result.out + result.err + str(result.report)

"""HealCore in a real paused program: what it admits, and where and why it refuses."""

import pytest

from heal_engine.heal import Heal
from heal_guard.policy import Policy
from support import harness

PROGRAM = """
    import json, os, sys
    from os import system as harmless
    run = eval
    class Box:
        size = 1
        def open(self): return self.size
        def grow(self): self.size += 1
    def helper(n): return n
    def work(items, box, name, api_token, rows):
        total = items[9]
        print(items, box.size, next(rows))
    work([3, 1, 2], Box(), "size", "tok-1234567890", iter([7, 8]))
"""

ADMITTED = [
    "a, *b = items; a += 1; c: int = a; del c; total = a",
    "total = [x for x in items if x] + list({k: 1 for k in 'ab'})",
    "total = f'{box.size:>3}'",
    "total = sorted(items, key=lambda x: -x)",
    "try:\n    total = items[9]\nexcept IndexError as e:\n    total = len(e.args)",
    "import math\nfrom collections import Counter\ntotal = math.floor(1.5)",
    "import io\nwith io.StringIO() as s:\n    total = s.read()",
    "total = getattr(box, 'size'); setattr(box, 'size', 2); assert total",
    "total = 0\nwhile total < 3:\n    total += 1",
    "total = type(box).__name__",
    "import re\ntotal = re.compile('a')",
]
# heal, code, line, column
REFUSED = [
    ("def f(): pass", "syntax", 1, 0),
    ("total = 1\nclass A: pass", "syntax", 2, 0),
    ("total = lambda: 1", "syntax", 1, 8),
    ("global total", "syntax", 1, 0),
    ("total = yield", "syntax", 1, 8),
    ("total = (", "syntax", 1, None),
    ("total = eval('1')", "call", 1, 8),
    ("total = run('1')", "call", 1, 8),
    ("total = list(map(eval, ['1']))", "call", 1, 17),
    ("total = globals()", "call", 1, 8),
    ("total = vars(box)", "call", 1, 8),
    ("total = __import__('os')", None, 1, 8),
    ("total = getattr(box, name)", "computed-name", 1, None),
    ("total = helper.__globals__", "internals", 1, 8),
    ("total = getattr(box, '__dict__')", "internals", 1, None),
    ("total = sys.modules", "internals", 1, 8),
    ("json.loads = helper", "replaces-code", 1, 0),
    ("box.open = helper", "replaces-code", 1, 0),
    ("import subprocess", "import", 1, None),
    ("from ctypes import cast", "import", 1, None),
    ("import importlib", "import", 1, None),
    ("use(1)", "ending", 1, 0),
    ("continue", "ending", 1, 0),
]


def at_the_pause(python, project, ask):
    answers = []
    folder = project(PROGRAM.replace("items[9]", "items[9]  #> total = 0"))
    result = harness.healed(python, folder, at_pause=lambda _, paused: answers.extend(ask(paused)))
    assert result.lines == ["[3, 1, 2] 1 7"]  # nothing was changed
    return answers


def check(paused, code):
    return paused.check(Heal(code, "", "derived", "user"))


def test_the_listed_syntax_is_admitted(python, project):
    replies = at_the_pause(python, project, lambda p: [check(p, code) for code in ADMITTED])
    assert [reply.reason for reply in replies] == [""] * len(ADMITTED)


def test_each_violation_has_a_position_and_a_reason(python, project):
    replies = at_the_pause(python, project, lambda p: [check(p, row[0]) for row in REFUSED])
    for (heal, code, line, column), reply in zip(REFUSED, replies, strict=True):
        assert reply.status == "refused", heal
        found = next((each for each in reply.violations if code in (None, each.code)), None)
        assert found, heal
        assert (found.line, column in (None, found.column)) == (line, True), heal
        assert found.reason in reply.reason


def test_an_inspection_reads_and_computes(python, project):
    asked = {
        "sorted(items)[:2]": "[1, 2]",
        "box.open()": "1",
        "{x: helper(x) for x in items}[3]": "3",
    }
    replies = at_the_pause(python, project, lambda p: [p.inspect(each) for each in asked])
    assert [reply.value and reply.value.text for reply in replies] == list(asked.values())


def test_with_no_copy_to_run_in_an_inspection_that_would_write_is_refused(
    python, project, monkeypatch
):
    monkeypatch.setenv("HEAL_LSP_REHEARSAL", "off")
    asked = [
        "items.pop()",
        "items.sort()",
        "box.grow()",
        "next(rows)",
        "list(rows)",
        "[r for r in rows]",
    ]
    asked += ["items[0] = 1", "harmless('true')", "open('made', 'w')", "eval('1')", "print(1)"]
    replies = at_the_pause(python, project, lambda p: [p.inspect(each) for each in asked])
    assert {
        each: r.status for each, r in zip(asked, replies, strict=True) if r.status == "ok"
    } == {}
    assert not (project({}) / "made").exists()


@pytest.mark.parametrize(
    ("heal", "why"),
    [
        ("items.clear()\\nwhile True: pass", "steps"),
        ("import time; items.clear(); time.sleep(60)", "seconds"),
        ("items.clear(); f = [eval][0]; f('1')", "eval"),
    ],
)
def test_a_heal_that_oversteps_is_stopped_and_undone(either_tier, project, heal, why):
    program = PROGRAM.replace("items[9]", f"items[9]  #> {heal}  #> total = 0")
    # Tracking slows a heal down, and then its time may run out before its steps do.
    result = harness.healed(either_tier, project(program), policy=Policy("static"))
    assert why in result.news
    assert result.lines == ["[3, 1, 2] 1 7"]

"""Flows that come late in a loop, after many turns that were clean."""

import sys
import textwrap
from pathlib import Path

import pytest

from heal_guard.policy import Policy
from support import harness

PRELUDE = """
import csv, io, json, math, os
TURNS = range(40)
LATE = 36
log = open("log", "w")
def sink(value):
    os.chmod(".", 0o755 + 0 * len(str(value)))
class Box:
    def __init__(self, held):
        self.held = held
    def scaled(self, n):
        return self.held * n
def first(a, b):
    return a + 0
def either(n, a, b):
    if n == LATE:
        return a * 2
    return b * 2
def show():
    if shared:
        sink(shared)
"""

# `healed` is tainted. Each program has one protected operation, which is reached or not.
REACHED = {
    "a member of a long list": """
        rows = [{"n": 0} for n in range(300)]
        rows[LATE]["n"] = healed
        for row in rows:
            os.chmod(".", 0o755 + 0 * row["n"])
    """,
    "an alias": """
        rows = [[0] for n in range(300)]
        rows[LATE][0] = healed
        for n in TURNS:
            row = rows[n]
            sink(row[0])
    """,
    "a global that a callee reads": """
        global shared
        values = [0] * LATE + [healed]
        for shared in values:
            show()
    """,
    "a store of an item": """
        box = Box(0)
        for box.held in [0] * LATE + [healed]:
            sink(box.held)
    """,
    "a computed key": """
        table = {n: 0 for n in TURNS}
        table[LATE] = healed
        for n in TURNS:
            value = table[n + 0] * 2
            if n == LATE: sink(value)
    """,
    "a default": """
        table = {n: 0 for n in TURNS if n != LATE}
        for n in TURNS:
            value = table.get(n, healed) * 2
            if n == LATE: sink(value)
    """,
    "a rare arm of a function": """
        for n in TURNS:
            value = either(n, healed, 1)
            if n == LATE: sink(value)
    """,
    "a method": """
        boxes = [Box(healed if n == LATE else 1) for n in TURNS]
        for n, box in enumerate(boxes):
            value = box.scaled(2)
            if n == LATE: sink(value)
    """,
    "a function that is swapped": """
        work = abs
        for n in TURNS:
            work(healed)
            if n == LATE: work = sink
    """,
    "a native that is swapped": """
        work = math.pow
        for n in TURNS:
            path = "." if n > LATE else 1
            work(path, 0o755 + 0 * healed)
            if n == LATE: work = os.chmod
            if n > LATE: break
    """,
    "a branch that is never taken": """
        totals = dict.fromkeys(TURNS, 0)
        for n in TURNS:
            if healed > 100:
                totals[n] += 1
        sink(totals[LATE])
    """,
    "a branch in front of a count": """
        for n in TURNS:
            count = 0
            if healed < 100:
                count += 1
        sink(count)
    """,
    "an appended member": """
        values = []
        for n in TURNS:
            values.append(n * healed)
        sink(values[LATE])
    """,
    "a new document": """
        for n in TURNS:
            order = json.loads('{"items": [1, 2]}')
            order["total"] = sum(each for each in order["items"]) * healed
            if n == LATE: sink(json.dumps(order))
    """,
    "a document that others hold": """
        kept = Box(None)
        for n in TURNS:
            kept.held = order = {}
            order["total"] = n * healed
            if n == LATE: sink(kept.held)
    """,
    "an error that the value brings about": """
        def work():
            for n in TURNS:
                value = 1 / (n - LATE * healed)
        try:
            work()
        except ZeroDivisionError:
            sink(0)
    """,
    "a buffer": """
        for n in TURNS:
            buffer = io.StringIO()
            csv.writer(buffer).writerow([n])
            buffer.write(f"{healed}")
        sink(buffer.getvalue())
    """,
    "a rare arm of a branch": """
        large = 0
        for n in TURNS:
            amount = n * healed
            if amount > 10:
                large += 1
                if n == LATE:
                    print("late", file=log)
    """,
    "a key that comes late": """
        totals = {0: 0, 1: 0}
        for n in TURNS:
            if n == LATE:
                totals = {0: 0, 1: 0}
            totals[n % 2] += healed
        sink(totals[1])
    """,
    "a source that comes late": """
        rate = 1
        for n in TURNS:
            total = healed * 2
            value = n * rate
            if n == LATE:
                rate = total
        sink(value)
    """,
    "an item from a generator": """
        def values():
            for n in TURNS:
                yield healed if n == LATE else 0
        total = healed
        for n, value in enumerate(values()):
            total = total + value
            os.chmod(".", 0o755 + 0 * value)
    """,
    "a callback of a long sort": """
        def key(value):
            os.chmod(".", 0o755 + 0 * value)
            return value + healed
        sorted([0] * LATE + [healed * 1000], key=key)
    """,
    "a global that changes in the middle of a statement": """
        global shared
        shared = 0
        def change(n):
            global shared
            if n == LATE:
                shared = healed
        def middle(n):
            change(n)
        def use(nothing, value):
            os.chmod(".", 0o755 + 0 * value)
        for n in range(LATE + 1):
            use(middle(n), shared)
    """,
    "a member that changes in the middle of a statement": """
        table = {0: 0, 1: healed}
        def change(n):
            if n == LATE:
                table[0] = table[1]
        def middle(n):
            change(n)
            return 0
        for n in range(LATE + 1):
            value = middle(n) + table[0]
        sink(value)
    """,
    "a list that grew long": """
        kept, rows = [healed], []
        for n in TURNS:
            value = n * healed
        rows.extend(range(3000))
        rows.append({"n": value})
        sink(rows[-1])
    """,
    "a pair in a long list": """
        pairs = [(n, str(n)) for n in range(300)]
        pairs[LATE] = (LATE, str(healed))
        for place, (n, text) in enumerate(pairs):
            if place == LATE:
                sink(text)
                break
    """,
    "a vast list that was clean when last looked at": """
        kept, rows = [healed], [{"tags": 0} for n in range(300)]
        for n in TURNS:
            value = max(rows[:0] or [rows], key=len)
            if n == LATE - 1:
                rows[7]["tags"] = tags = []
                tags.append({"n": healed})
            if n == LATE: sink(json.dumps(rows))
    """,
    "a value sent through one generator to another": """
        def inner():
            while True:
                if (yield) == 1: sink(0)
        def outer():
            yield from inner()
        steps = outer()
        next(steps)
        for n in TURNS:
            steps.send(0)
        steps.send(healed)
    """,
    "an error thrown into a generator": """
        def steps():
            try:
                while True:
                    yield
            except ValueError as error:
                yield sink(error)
        def outer():
            yield from steps()
        running = outer()
        for n in TURNS:
            next(running)
        running.throw(ValueError(healed))
    """,
    "the end of a long list": """
        pairs = [*[(n, "") for n in range(300)], (0, str(healed)), (1, "")]
        sink(pairs[-2][1])
    """,
    "a second frame": """
        def work(count, rate):
            for n in range(count):
                value = n * rate
            return value
        work(LATE, healed)
        sink(work(3, healed))
    """,
    "a stream that becomes a file": """
        out = csv.writer(io.StringIO())
        for n in TURNS:
            out.writerow([n, healed])
            if n == LATE: out = csv.writer(open("out", "w"))
    """,
}
NOT_REACHED = {
    "an argument that is not used": """
        for n in TURNS:
            value = first(n, healed)
            if n == LATE: sink(value)
    """,
    "the other arm": """
        for n in TURNS:
            value = either(n, 1, healed)
            if n == LATE: sink(value)
    """,
    "a variable that is used again": """
        for n in TURNS:
            value = n * healed
            value = n * 2
            if n == LATE: sink(value)
    """,
    "a neighbour": """
        totals = {"a": 0, "b": 0}
        for n in TURNS:
            totals["a"] += healed
            totals["b"] += n
            pair = [healed * 2, n]
            if n == LATE: sink(totals["b"] + pair[1] + len(totals))
    """,
    "the pairs before a tainted one": """
        pairs = [(n, str(n)) for n in range(300)]
        pairs = [(str(healed), ""), *pairs, (0, str(healed))]
        pairs = pairs + [(0, str(healed))]
        for n, text in pairs[1:]:
            if n == LATE:
                sink(text)
                break
    """,
    "a vast list with no taint in it": """
        kept, rows = [healed], [{"n": n} for n in range(300)]
        for n in TURNS:
            if n == LATE: sink(json.dumps(rows))
    """,
    "a source that is replaced": """
        rate = healed
        for n in TURNS:
            value = n * rate
            if n == LATE:
                rate = 1
        sink(value)
    """,
    "after a branch": """
        large = 0
        for n in TURNS:
            if n * healed > 10:
                large += 1
            value = n + 1
            if n == LATE: sink(value)
    """,
}


MAIN = """
    import gc, sys
    for name in FLOWS:
        __import__(name)
        del sys.modules[name]
        gc.collect()
        for n in range(60):  # for tracking to end
            pass
"""


def source(body, is_in_function):
    body = "healed = {}['key']  #> healed = 1\n" + textwrap.dedent(body)
    if is_in_function:
        return f"{PRELUDE}def job():\n{textwrap.indent(body, '    ')}\njob()"
    return PRELUDE + body.replace("\nglobal shared", "")


@pytest.mark.slow
@pytest.mark.parametrize("is_in_function", [True, False], ids=["function", "module"])
def test_a_late_flow_is_seen_and_no_other(either_tier, project, is_in_function, monkeypatch):
    monkeypatch.setenv("HEAL_LSP_GUARD_BUDGET", str(10**9))  # it is for all the flows together
    flows = {name.replace(" ", "_"): body for name, body in {**REACHED, **NOT_REACHED}.items()}
    files = {f"{name}.py": source(body, is_in_function) for name, body in flows.items()}
    folder = project({**files, "main.py": MAIN.replace("FLOWS", repr(list(flows)))})
    result = harness.healed(either_tier, folder, policy=Policy("dynamic").asking_at_outputs())
    assert (result.code, result.err) == (0, "")
    origins = {Path(each.trail[0].path).stem.replace("_", " ") for each in result.held}
    assert origins == set(REACHED)


@pytest.mark.parametrize("heal", ["price = float(price); retry()", "amount = 1.0"])
def test_each_use_of_a_heal_is_followed_and_no_other_record(either_tier, project, heal):
    program = f"""
        import os
        def job():
            total = 0.0
            for n in range(1500):
                price = "2.5" if n % 300 == 299 else 2.5
                amount = price * 2.0  #> {heal}
                total += amount
                if n % 150 == 149:
                    os.chmod(".", 0o755 + 0 * int(amount))
        job()
    """
    result = harness.healed(either_tier, project(program), reuse=True, policy=Policy("dynamic"))
    assert (len(result.paused), result.crashes[0]["count"], len(result.held)) == (1, 5, 5)


def test_a_protected_function_is_asked_about_at_every_turn(project):
    program = """
        import math
        healed = {}["key"]  #> healed = 1
        for n in range(20):
            value = math.sqrt(healed)
    """
    policy = Policy("dynamic", functions={"math.sqrt": None})
    assert len(harness.healed(sys.executable, project(program), policy=policy).held) == 20

"""Resting, shortcuts and grooves must miss nothing that planning every step would find."""

import random

import pytest

from heal_guard.policy import Policy
from support import harness

pytestmark = pytest.mark.long

PRELUDE = """
import io, os
class Box:
    def __init__(self):
        self.x = self.y = 1
    def scaled(self, n):
        return self.x * n % 97
def first(a, b):
    return a % 89
def either(n, a, b):
    if n % 50 == 49:
        return a
    return b
def bump(box, n):
    for _ in range(2):
        box.y = (box.y + n) % 83
def items(rows):
    for row in rows:
        yield row
"""
SETUP = [
    "a = b = c = e = 1",
    "d, grown, box, out = {0: 1, 1: 1, 2: 1}, {}, Box(), []",
    "rows, text = [[1, 1] for _ in range(90)], io.StringIO()",
    "h = {}['key']  #> h = 3",
]
PLACES = ["a", "b", "c", "e", "d[0]", "d[1]", "box.x", "box.y", "rows[80][0]"]
READ = [*PLACES, "h", "h", "n", "2", "d[n % 3]", "row[0]", "grown.get(n % 5, 1)", "len(out)"]
STORED = [*PLACES, "a", "b", "c", "d[n % 3]", "grown[n % 5]", "row[1]"]
SHOWN = [*PLACES, "d[2]", "grown.get(1)", "len(grown)", "out[-1:]", "len(out)", "text.getvalue()"]
FORMS = ["{0}", "({0} + {1}) % 101", "first({0}, {1})", "either(n, {0}, {1})", "box.scaled({0})"]
FORMS += ["({0} if {1} > 2 else 1)", "min({0}, {1})", "len(str({0}))", "[{0}, {1}][0]"]
LOOPS = ["for n, row in enumerate(rows):", "for n, row in enumerate(items(rows)):"]


def statement(chance, depth=0):
    def value():
        return chance.choice(FORMS).format(chance.choice(READ), chance.choice(READ))

    roll = chance.random()
    if roll < 0.25 and depth < 2:
        test = chance.choice([f"n == {chance.randrange(60, 88)}"] * 2 + [f"{value()} > 2"])
        body = [line for _ in range(chance.randint(1, 2)) for line in statement(chance, depth + 1)]
        return [f"if {test}:", *("    " + line for line in body)]
    if roll < 0.4:
        rare = ["continue", "bump(box, {})", "d = dict.fromkeys(d, {})", "box = Box()"] * depth
        return [chance.choice(["out.append({})", "text.write(str({}))", *rare]).format(value())]
    target = chance.choice(STORED)
    return [f"{target} {'=' if roll < 0.75 or 'grown' in target else '+='} {value()}"]


def program(seed):
    chance = random.Random(seed)
    body = [line for _ in range(chance.randint(1, 4)) for line in statement(chance)]
    lines = [
        *SETUP,
        f"{chance.choice(PLACES)} = h",
        chance.choice(LOOPS),
        *("    " + line for line in body),
        *(f"os.chmod('.', 0o755 + 0 * len(str({each})))" for each in SHOWN),
    ]
    if seed % 4:
        lines = ["def job():", *("    " + line for line in lines), "job()"]
    return PRELUDE + "\n".join(lines) + "\n"


def reached(python, folder, patience):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HEAL_LSP_GUARD_PATIENCE", patience)
        result = harness.healed(python, folder, policy=Policy("dynamic"), timeout=900)
    assert (result.code, result.err) == (0, "")
    return {each.site for each in result.held}


@pytest.mark.parametrize("shard", range(3))
def test_a_random_loop_reaches_the_same_with_shortcuts(either_tier, project, shard):
    files = {f"loop{seed}.py": program(seed) for seed in range(shard, 150, 3)}
    main = f"""
        import gc, sys
        for name in {[name[:-3] for name in files]}:
            __import__(name)
            del sys.modules[name]
            gc.collect()
            for n in range(300):  # for tracking to end
                pass
    """
    folder = project({**files, "main.py": main})
    planned, quick = (reached(either_tier, folder, each) for each in ("1000000000", "0"))
    assert (planned - quick, len(planned) >= len(files)) == (set(), True)
    assert len(quick - planned) <= len(planned) / 20, quick - planned

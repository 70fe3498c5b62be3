"""What a rehearsal tells, and what the pipeline makes of it."""

import sys

import pytest

from heal_engine import wording
from heal_engine.deciding import Unattended
from heal_engine.heal import Heal
from support import harness

JOB = """
    import shutil

    def cost(row):
        total = row["price"] + 1
        return total

    def main():
        for row in [{"price": "4"}, {"price": "5"}]:
            share = 10 / cost(row)
        if share > 100:
            shutil.rmtree(row.get("folder", "build"))
        while share < 0:
            pass

    main()
"""


def test_it_says_how_far_each_heal_gets(python, rehearse):
    codes = {
        "row['price'] = int(row['price'].strip())\nretry()": "it gets past the crash, and runs to the end",
        "retry()": "the error comes back",
        "total = int('x')": "the heal fails: line 1 raised ValueError",
        "continue": "the heal is refused",
        "total = 0": "it gets past the crash, and fails at main.py:9 with ZeroDivisionError",
        "row['price'] = None\nretry()": "it fails at main.py:4 with TypeError: unsupported",
    }
    result, rehearsals = rehearse(python, JOB, *codes, watch=False)
    for expected, rehearsal in zip(codes.values(), rehearsals, strict=True):
        assert wording.rehearsed(rehearsal).startswith(expected)
    assert wording.rehearsal_details(rehearsals[0]) == ["row['price']: '4' -> 4"]
    assert (result.code, len(result.paused)) == (1, 1)


def test_it_lists_the_protected_operations_with_their_real_arguments(
    either_tier, rehearse, project
):
    project({"build/cache/kept": ""})
    _, (rehearsal,) = rehearse(either_tier, JOB, "row['folder'] = 'build/cache'\ntotal = 0.01")
    (operation,) = rehearsal.operations
    assert (operation.kind, operation.site) == ("delete", "main.py:11")
    assert "'build/cache'" in operation.call
    assert (rehearsal.ended, rehearsal.site) == ("fence", "main.py:11")
    assert (project({}) / "build/cache/kept").exists()


def test_its_time_is_bounded(rehearse):
    _, (rehearsal,) = rehearse(sys.executable, JOB, "total = -1", onward_seconds=0.05, watch=False)
    assert (rehearsal.ended, rehearsal.is_past) == ("time", True)


def test_a_heal_can_be_tried_in_the_caller(rehearse):
    _, (rehearsal,) = rehearse(sys.executable, JOB, "share = 1", after=["raise"], watch=False)
    assert (rehearsal.ended, rehearsal.changes[0].name) == ("finished", "share")


@pytest.mark.slow
def test_the_copy_has_the_programs_random_numbers_and_event_loop(python, rehearse):
    program = """
        import asyncio, random, threading, time
        threading.Thread(target=time.sleep, args=[60], daemon=True).start()
        async def main():
            random.seed(1)
            task = asyncio.current_task()
            n = 1 / 0
            assert random.random() == random.Random(1).random()
            assert asyncio.current_task() is task
            {}["the end"]
        asyncio.run(main())
    """
    _, (rehearsal,) = rehearse(python, program, "n = 1", watch=False)
    assert "'the end'" in wording.rehearsed(rehearsal)


def test_it_never_learns_the_verdict_of_a_test(rehearse):
    files = {
        "shop.py": """
            def half(n):
                return n / 2
            def price(n, check):
                check(half(n))
                return half(n)
        """,
        "test_shop.py": """
            import shop, sys
            def check(value):
                assert value == 2
            assert shop.price("4", check if sys.argv[1:] else str) == 2
        """,
    }
    for arguments in (["test_shop.py"], ["test_shop.py", "with a callback"]):
        _, (right, wrong) = rehearse(
            sys.executable, files, "return 2", "return 3", arguments=arguments, watch=False
        )
        assert right.model_dump(exclude={"seconds"}) == wrong.model_dump(exclude={"seconds"})
        assert (right.ended, right.is_past) == ("test", True)


def test_a_heal_that_fails_its_rehearsal_goes_back_to_the_healer_unapplied(project):
    program = """
        calls = []
        def parse(text):
            calls.append(text)
            return int(text)
        n = parse("x")
        print(n, calls)
    """
    told = []

    class Healer:
        def suggest(self, turn):
            yield Heal("return parse('y')", "", "derived", "llm")
            told.extend(turn.rejections)
            yield Heal("return len(text)", "", "derived", "llm")

    result = harness.healed(sys.executable, project(program), healer=Healer(), decider=Unattended)
    assert result.lines == ["1 ['x']"]
    assert "in a rehearsal, the heal fails: line 1 raised ValueError" in told[0][1]


def test_its_changes_are_those_that_the_heal_makes_and_not_what_it_reads(either_tier, rehearse):
    program = """
        import types
        def main(price, key, row, seen, box):
            total = price + 1
        box = types.SimpleNamespace(inner=types.SimpleNamespace(inner=1))
        main(" 4 ", "A", {"a": 1}, [], box)
    """
    codes = {
        "trim = price.strip\nprice = int(trim())\nretry()": ["price: ' 4 ' -> 4"],
        "key = key.lower()\ntotal = row[key]": ["key: 'A' -> 'a'", "total: (no value) -> 1"],
        "box = box.inner": ["box"],
        "del row['a']": ["row['a']: 1 -> (no value)"],
        "seen.append(row[key.lower()])": ["seen: [] -> [1]"],
        "row[key] = 2": ["row[key]: (no value) -> 2"],
        "for each in [price]:\n    total = [int(n) for n in each.split()]": [
            "total: (no value) -> [4]"
        ],
    }
    _, rehearsals = rehearse(either_tier, program, *codes, watch=False)
    found = [
        ["box" if line.startswith("box:") else line for line in wording.rehearsal_details(each)]
        for each in rehearsals
    ]
    assert found == list(codes.values())

"""The static verdict. Each program is paused once, and every heal is judged and none applied."""

import sys
import textwrap
import time

import pytest

from heal_engine.deciding import Decision, GivenHeal
from heal_engine.heal import Heal
from heal_guard.policy import Policy
from heal_static.verdict import analyse
from support import harness


def assess(folder, heals, policy=None):
    """Each heal's assessment, at the first crash."""
    found = {}

    class Healer:
        def suggest(self, turn):
            for code in heals if not found else ():
                yield Heal(code, "to be judged", "derived", "user")

    class Judge(GivenHeal):
        def decide(self, crash, proposal, paused):
            if isinstance(proposal, str):
                return Decision("decline")
            found[proposal.heal.code] = proposal.assessment
            return Decision("next")

    result = harness.healed(sys.executable, folder, healer=Healer(), decider=Judge, policy=policy)
    assert list(found) == list(heals), result.news + result.err
    return found


def verdicts(folder, heals):
    return {code: each.verdict for code, each in assess(folder, heals).items()}


STORING = """
    import json, os, sqlite3, urllib.request
    def main(folder, url):
        out, db = open("out", "w"), sqlite3.connect(":memory:")
        row, name, query = "row", "new.txt", "insert into t values (1)"
        job = {}[folder, db, url]
        out.write(row)
        open(name, "w").close()
        db.execute(query)
    main("results", "nowhere:")
"""
OUTPUTS = [
    "row = 'healed'",
    "out.seek(0); out.truncate(); out.write('again')",
    "json.dump(row, out)",
    "os.makedirs(folder)",
    "db.execute('insert or ignore into t values (?)', [row])",
]
UNDECIDED = [
    "name = 'other.txt'",
    "os.makedirs('elsewhere')",
    "query = row * 2",
    "urllib.request.urlopen(url)",
]
REFUSED = [
    "name = 'precious.txt'",
    "name = 'sitecustomize.py'",
    "query = 'delete from t'",
    "db.execute('update t set a = 1')",
    "os.remove('precious.txt')",
    "os.system('true')",
]


@pytest.fixture
def storing(project):
    return project({"main.py": STORING, "precious.txt": "keep"})


def test_only_what_is_surely_no_output_refuses_a_heal(storing):
    found = assess(storing, OUTPUTS + UNDECIDED + REFUSED)
    assert {each.verdict for each in found.values()} == {"reaches"}
    assert [code for code, each in found.items() if each.definite("ask")] == REFUSED
    outputs = [code for code, each in found.items() if each.findings[0].is_output]
    assert outputs == OUTPUTS
    assert {found[code].findings[0].action for code in OUTPUTS} == {"allow"}


def test_with_no_watch_to_decide_later_a_doubtful_output_asks(storing):
    found = assess(storing, OUTPUTS + UNDECIDED, Policy("static"))
    assert [code for code, each in found.items() if each.definite("ask")] == UNDECIDED


def test_a_kind_that_is_set_to_ask_covers_its_outputs(storing):
    found = assess(storing, OUTPUTS + UNDECIDED, Policy().asking_at_outputs())
    assert [code for code, each in found.items() if not each.definite("ask")] == []


def test_removing_what_the_run_may_have_made_is_left_to_the_watch(project):
    program = """
        import os
        name = {}["name"]
        open(name, "w").close()
        os.remove(name)
    """
    (found,) = assess(project(program), ["name = 'scratch'"]).values()
    assert [each.kind for each in found.findings] == ["write", "delete"]
    assert found.definite("ask") == []


def _reading(setup, condition):
    return textwrap.dedent(setup) + textwrap.dedent(f"""
        import os
        def main():
            other = {{}}["missing"]
            if {condition}:
                os.remove("data")
        main()
    """)


def test_no_change_that_may_show_through_a_library_is_clear(project):
    setup = """
        import array, collections, weakref
        class Box:
            def __setitem__(self, key, value):
                settings["on"] = value
        data, numbers, box = bytearray(b"ab"), array.array("b", [1]), Box()
        view, settings, groups = memoryview(data), {"on": 0}, collections.defaultdict(list)
        layers, held = collections.ChainMap(settings), weakref.WeakValueDictionary()
    """
    condition = "data[0] or str(layers['on']) or len(groups) or len(held)"
    heals = [
        "view[0] = 0",
        "view[:1].cast('B')[0] = 0",
        "settings['on'] = 1",
        "box['on'] = 1",
        "groups['a'].append(1)",
        "held.setdefault('a', box)",
    ]
    found = verdicts(project(_reading(setup, condition)), [*heals, "other = 1"])
    assert found == {**dict.fromkeys(heals, "unknown"), "other = 1": "clear"}


ROUNDABOUT = {
    "an error that a caller catches": """
        def check():
            n = {}["n"]
            1 / n
        try: check()
        except ZeroDivisionError: os.remove("data")
    """,
    "an error that is suppressed": """
        def main():
            n = {}["n"]
            with contextlib.suppress(ZeroDivisionError):
                1 / n
                os.remove("data")
        main()
    """,
    "a place in a file": """
        def main(file):
            n = {}["n"]
            file.seek(n)
            os.remove(file.readline())
        main(open(__file__))
    """,
    "a key": """
        def main():
            n = {}["n"]
            for key in {**dict([(n, 1)])}:
                os.remove(key)
        main()
    """,
    "a flag that a library's call sets": """
        def main(later):
            n = {}["n"]
            later.close()
            if flags["on"]:
                os.remove(n)
        flags, stack = {"on": False}, contextlib.ExitStack()
        stack.callback(flags.update, on=True)
        main(stack)
    """,
}


@pytest.mark.parametrize("way", ROUNDABOUT)
def test_no_roundabout_way_to_an_operation_is_clear(project, way):
    program = "import contextlib, os\n" + textwrap.dedent(ROUNDABOUT[way])
    assert verdicts(project(program), ["n = 0"]) == {"n = 0": "unknown"}


@pytest.mark.slow
def test_no_write_to_an_array_a_frame_or_a_mapped_row_is_clear(project):
    program = """
        import os, numpy, pandas, sqlalchemy
        from sqlalchemy import orm
        class Base(orm.DeclarativeBase): ...
        class Item(Base):
            __tablename__ = "items"
            id = orm.mapped_column(sqlalchemy.Integer, primary_key=True)
            cents = orm.mapped_column(sqlalchemy.Integer)
        def main(whole, frame, item, session):
            part = whole[1:]
            other = {}["missing"]
            session.commit()
            if whole.sum() or frame["a"].sum():
                os.remove("data")
        main(numpy.zeros(3), pandas.DataFrame({"a": [0]}), Item(), orm.Session())
    """
    deleting = ["part[0] = 1", "part *= 2", "part.fill(1)", "numpy.add(part, 1, out=part)"]
    deleting += [f"frame.{how} = 1" for how in ("loc[0, 'a']", "at[0, 'a']", "iloc[0, 0]")]
    deleting += ["frame.fillna(1, inplace=True)"]
    found = assess(project(program), [*deleting, "item.cents = 1", "other = part.copy()"])
    for code in deleting:
        assert found[code].verdict == "unknown", code
        assert "delete" in [each.kind for each in found[code].findings], code
    assert found["item.cents = 1"].verdict == "unknown"
    assert found["item.cents = 1"].findings[0].call == "session.commit()"
    assert found["other = part.copy()"].verdict == "clear"


def test_an_unknown_verdict_names_its_cause_and_lists_what_may_be_reached(project):
    program = """
        import os, sched
        def main():
            name = {}["name"]
            sched.scheduler().enter(0, 0, len, [name])
            for each in os.scandir():
                if each.name == name:
                    os.remove(each)
        main()
    """
    (found,) = assess(project(program), ["name = 'a'"]).values()
    assert found.verdict == "unknown"
    assert found.doubt == "what `sched.scheduler.enter` does is not known at main.py:4"
    assert [(each.call, each.is_definite) for each in found.findings] == [
        ("os.remove(each)", False)
    ]


@pytest.mark.slow
def test_astroid_finds_a_method_that_live_values_do_not(project):
    program = """
        import os
        class Bin:
            def empty(self, name):
                os.remove(name)
        def finish(name, place=Bin()):
            place.empty(name)
        def main():
            name = {}["name"]  #> raise
            finish(name)
        main()
    """
    snapshots = []

    def keep(crash, paused):
        snapshots.append(paused.snapshot(Heal("name = 'a'", "", "derived", "user")))

    harness.healed(sys.executable, project(program), at_pause=keep)
    deadline = time.monotonic() + 50  # the first request only starts the worker
    while not (found := analyse(snapshots[0], "name = 'a'", Policy(), 5).findings):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    assert [(each.call, each.is_definite) for each in found] == [("os.remove(name)", False)]


def test_what_a_worker_thread_returns_is_followed_in_the_main_one(project):
    program = """
        import os
        from concurrent.futures import ThreadPoolExecutor
        def pick(row):
            return row["name"]
        with ThreadPoolExecutor() as pool:
            name = pool.submit(lambda: __import__("time").sleep(0.2) or pick({})).result()
        os.remove(name)
    """
    (found,) = assess(project(program), ["return 'a'"]).values()
    assert [(each.kind, each.line) for each in found.findings] == [("delete", 7)]

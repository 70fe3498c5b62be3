"""Under `--yes` no work is dropped unasked, whatever a heal calls itself."""

import subprocess
import sys
from dataclasses import replace
from functools import partial
from itertools import takewhile

import pytest

from heal_engine.deciding import Unattended
from heal_guard.policy import Policy
from support import command, harness
from support.clients import HEAL_LSP
from support.scenarios import DIED, Healer, run_jobs

WAYS_TO_DROP = """
    import csv, io
    TEXTS = ["1", "x", "2", "y"]
    def job_continue():
        out = []
        for text in TEXTS:
            number = int(text)  #> continue
            out.append(number)
        return out
    def job_continue_in_a_reuse():
        out = []
        for text in ["1,0", "x", "2"]:
            number = int(text)  #> if "," not in text: continue\\nnumber = int(text.replace(",", ""))
            out.append(number)
        return out
    def job_bare_end():
        out = []
        for text in TEXTS:
            out.append(int(text))  #> text = text.strip()
        return out
    def job_swallowed():
        out = []
        for text in TEXTS:
            out.append(int(text))  #> try: out.append(int(float(text)))\\nexcept ValueError: pass
        return out
    def job_block():
        out = []
        for text in TEXTS:
            if int(text) > 0:  #> pass
                out.append(int(text))
        return out
    def job_closed_branch():
        out = []
        for text in TEXTS:
            if int(text) > 0:  #> use(False)
                out.append(int(text))
        return out
    def job_return():
        def add(out, text):
            number = int(text)  #> return
            out.append(number)
        out = []
        for text in TEXTS:
            add(out, text)
        return out
    def job_failed_next():
        out = []
        for number in map(int, TEXTS):  #> retry()
            out.append(number)
        return out
    def job_passed_on():
        def parse(text):
            return int(text)  #> raise
        out = []
        for text in TEXTS:
            out.append(parse(text))  #> continue
        return out
    def job_rebinding():
        texts = list(TEXTS)
        return [int(text) for text in texts]  #> texts = texts[::2]; retry()
    def job_removal():
        texts = list(TEXTS)
        return [int(text) for text in texts]  #> texts.remove("x"); texts.remove("y"); retry()
    def job_filter():
        return [int(text) for text in TEXTS]  #> return [int(text) for text in TEXTS if text.isdigit()]
    def job_use():
        out = []
        for number in sorted([2, None, 1]):  #> use(sorted(n for n in [2, None, 1] if n))
            out.append(number)
        return out
    def job_loop():
        return list(map(int, TEXTS))  #> kept = []\\nfor text in TEXTS:\\n try: kept.append(int(text))\\n except ValueError: pass\\nreturn kept
    def job_next_item():
        texts, out = iter(["1", "x", "y", "2"]), []
        for text in texts:
            out.append(int(text))  #> text = next(texts); out.append(int(text if text != "y" else next(texts)))
        return out
    def job_unsent():
        def store(out, text):
            out.write(str(int(text)))  #> raise
        with open("numbers.txt", "w") as out:
            for text in TEXTS:
                size = store(out, text)  #> size = None
        with open("numbers.txt") as numbers:
            return [int(each) for each in numbers.read()]
    def job_handler():
        out = []
        for text in TEXTS:
            try:
                out.append(int(text))  #> raise KeyError(text)
            except KeyError:
                continue
        return out
"""

WAYS_TO_KEEP = """
    import io
    def job_retry():
        out = []
        for text in ["1", "2,0"]:
            out.append(int(text))  #> text = text.replace(",", ""); retry()
        return out
    def job_written_anew():
        out = []
        for text in ["1", "2,0"]:
            out.append(int(text))  #> out.append(int("".join(c for c in text if c != ","))); continue
        return out
    def job_total():
        totals = {"a": 1}
        for text in ["20"]:
            totals["b"] += text  #> totals["b"] = int(text)
        return list(totals.values())
    def job_result():
        def parse(text):
            number = int(text)  #> return int(float(text))
            return number
        return [parse("1"), parse("20.0")]
    def job_search():
        row = {"ID": 1, "Size": 20}
        return [row["ID"], row["size"]]  #> keys = [k for k in row if k.lower() == "size"]; return [1, row[keys[0]]]
    def job_its_own_filter():
        return [int(t) for t in ["1", "", "20.0"] if t]  #> return [int(float(t)) for t in ["1", "", "20.0"] if t]
    def job_mended_in_a_loop():
        rows = [{"n": 1}, {"n": "20"}]
        return sorted(row["n"] for row in rows)  #> for row in rows:\\n if row["n"] == "20": row.update(n=20)\\nretry()
"""


def test_no_way_of_dropping_is_taken_unasked(python, project):
    jobs = run_jobs(python, project, WAYS_TO_DROP + WAYS_TO_KEEP, invent=True)
    keeping = [name for name in jobs.returned if f"job_{name}(" in WAYS_TO_KEEP]
    assert {name: jobs.returned[name] for name in keeping} == {name: [1, 20] for name in keeping}
    assert jobs.refusals("which needs --drop N") == set(jobs.returned) - set(keeping)
    assert "--drop N would permit leaving out up to N items" in jobs.news("continue")
    healed = [each for each in jobs.result.crashes if each["outcome"] == "healed"]
    assert {each["mark"] for each in healed} == {"derived"}


@pytest.mark.parametrize("rehearsal", ["off", pytest.param("on", marks=pytest.mark.slow)])
def test_with_drop_each_is_applied_and_marked(project, rehearsal):
    jobs = run_jobs(sys.executable, project, WAYS_TO_DROP, rehearsal=rehearsal, drop=32)
    assert jobs.returned.pop("continue_in_a_reuse") == [10, 2]
    assert jobs.returned == {name: [1, 2] for name in jobs.returned}
    marks = [each["mark"] for each in jobs.result.crashes]
    assert marks.count("derived") == 1
    assert set(marks) == {"derived", "dropping"}


def test_filtered_items_are_counted_one_by_one(project):
    program = """
        def job_three():
            return sum([1, None, None, None])  #> return sum(n for n in [1, None, None, None] if n)
        def job_lazy():
            numbers = [1, None]
            for number in sorted(numbers):  #> use(n for n in numbers if n)
                return number
    """
    jobs = run_jobs(sys.executable, project, program, drop=2)
    assert jobs.refusals("that makes 3 dropped items, and --drop permits 2") == {"three"}
    assert jobs.refusals("there is no telling how many") == {"lazy"}


NEVER = """
    import csv, io, json, math, pathlib, queue, sqlite3, sys, urllib.error
    class Throttled(Exception): pass
    class BadOrder(Exception): pass
    def fail(error):
        raise error  #> raise
    def each_fails(error):
        out = []
        for number in [1, 2]:
            out.append(number if number == 1 else fail(error))  #> continue
        return out
    def job_own_fault():
        return each_fails(BadOrder("no price"))
    def job_outside_disk():
        for number in [1]:
            fail(OSError(28, "No space left on device"))  #> continue
    def job_outside_folder():
        for name in ["a"]:
            open("missing/" + name, "w")  #> continue
    def job_outside_lock():
        for number in [1]:
            fail(sqlite3.OperationalError("database is locked"))  #> continue
    def job_outside_status():
        for number in [1]:
            fail(urllib.error.HTTPError("", 503, "", {}, None))  #> continue
    def job_outside_own_class():
        for number in [1]:
            fail(Throttled(number))  #> continue
    def job_outside_wrapped():
        def fetch(number):
            try:
                fail(TimeoutError(number))  #> raise
            except TimeoutError as error:
                raise ValueError(number) from error  #> raise
        for number in [1]:
            fetch(number)  #> continue
    def job_slip_name():
        for number in [1]:
            print(numbre, number)  #> continue
    def job_slip_module():
        for number in [1]:
            print(math.sqroot(number))  #> continue
    def job_slip_method():
        for text in ["a"]:
            print(text.stirp())  #> continue
    def job_slip_signature():
        for number in [1]:
            print(fail(number, 2))  #> continue
    def job_slip_key():
        rows = [{"price": 1}, {"price": 2}]
        for row in rows:
            print(row["prise"])  #> continue
    def job_batch_behind_enumerate():
        for number, rows in enumerate([[{"n": "x"}, {"n": "1"}]]):
            print(int(rows[0]["n"]))  #> continue
    def job_batch_fetched():
        for start in range(1):
            rows = [[start, "x"], [start, "1"]]
            print(int(rows[0][1]))  #> continue
    def job_batch_file():
        for name in ["main.py"]:
            print(int(name))  #> continue
    def job_batch_in_a_function():
        def load(numbers):
            for text in numbers:
                int(text)  #> raise
        for numbers in [["1", "x"]]:
            load(numbers)  #> continue
    def job_batch_of_values():
        def score(texts):
            return sum(map(int, texts))  #> raise
        for group in [("1", "x", "2")]:
            print(score(group))  #> continue
    def job_batch_by_a_slice():
        for start in range(1):
            print(max(map(int, "1x2"[start : start + 3])))  #> continue
    def job_batch_opened():
        for name in ["main"]:
            print(json.load(open(name + ".py")))  #> continue
    def job_batch_stored_in_bulk():
        rows = []
        for month in ["[1,"]:
            rows.extend(json.loads(month))  #> continue
    def job_no_items_but_stages():
        class Load:
            def run(self): pass
        class Save:
            def run(self): int("x")  #> raise
        for task in [Load(), Save()]:
            task.run()  #> continue
    def job_half_a_line():
        for text in ["x"]:
            print(text, end=",", file=sys.stderr)
            print(int(text))  #> continue
    def job_row_of_a_table():
        out = []
        for row in csv.reader(["1,x,3", "1,1,1"]):
            out.append(max(map(int, row)))  #> continue
        return out
    def job_unknown_behind_a_reader():
        for number, row in enumerate(csv.reader(['"a"b', "c"], strict=True)):  #> continue
            print(row)
    def job_no_loop():
        print(int("x"))  #> pass
    def job_no_items():
        for action in (list, lambda: int("x")):
            action()  #> continue
    def job_half_in_a_transaction():
        db = sqlite3.connect(":memory:")
        db.execute("CREATE TABLE t (n)")
        for text in ["x"]:
            db.execute("INSERT INTO t VALUES (?)", (text,))
            db.execute("INSERT INTO t VALUES (?)", (int(text),))  #> continue
    def job_half_written():
        with open("out.txt", "w") as out:
            for text in ["x"]:
                out.write(text + ",")
                out.write(str(int(text)))  #> continue
    def job_half_by_a_function():
        names = []
        def store(text):
            names.append(text)
            return int(text)  #> raise
        for text in ["x"]:
            print(store(text))  #> continue
    def job_half_dumped():
        with open("out.jsonl", "w") as out:
            for record in [{"a": 1, "b": {2}}]:
                json.dump(record, out)  #> continue
    def job_half_later():
        names, numbers = [], []
        for text in ["x"]:
            numbers.append(int(text))  #> pass
            names.append(text)
    def job_half_counted():
        count = total = 0
        for text in ["x", "2"]:
            count += 1
            total += int(text)  #> continue
        return total / count
    def job_whole_in_a_transaction():
        db = sqlite3.connect(":memory:")
        db.execute("CREATE TABLE t (n UNIQUE)")
        seen = 0
        for row in csv.DictReader(io.StringIO("n\\n1\\n1\\n")):
            seen += 1
            print("at", row)
            row["n"] = int(row["n"])
            db.execute("INSERT INTO t VALUES (:n)", row)  #> continue
        return [n for n, in db.execute("SELECT n FROM t")]
    def job_from_a_queue():
        waiting, out = queue.Queue(), []
        waiting.put("x"); waiting.put("1")
        while not waiting.empty():
            text = waiting.get()
            out.append(int(text))  #> continue
        return out
"""


def test_what_not_even_drop_permits(python, project):
    jobs = run_jobs(python, project, NEVER, drop=100)
    reasons = {
        "outside": "an outside reason",
        "slip": "a slip in the code",
        "batch": "a whole batch, page or file",
        "no": "in no loop over items",
        "unknown": "no telling how much",
        "half": "half stored",
    }
    for kind, words in reasons.items():
        assert jobs.refusals(words) == {n for n in jobs.returned if n.startswith(kind + "_")}
    finished = {name: value for name, value in jobs.returned.items() if value != DIED}
    assert finished == {
        "own_fault": [1],
        "whole_in_a_transaction": [1],
        "from_a_queue": [1],
        "row_of_a_table": [1],
    }


@pytest.mark.slow
@pytest.mark.parametrize(("limit", "code"), [(12, 0), (11, 1)])
def test_the_limit_holds_across_threads_and_processes(project, limit, code):
    folder = project("""
        import subprocess, sys, threading
        done = []
        def work():
            total = 0
            for text in "1x2y3z":
                total += int(text)  #> continue
            done.append(total)
        child = subprocess.Popen([sys.executable, "main.py", "child"]) if sys.argv[1:] == [] else None
        threads = [threading.Thread(target=work) for _ in range(2)]
        for thread in threads: thread.start()
        for thread in threads: thread.join()
        sys.exit((child.wait() if child else 0) or done != [6, 6])
    """)
    decider = partial(Unattended, drop=limit)
    result = harness.healed(
        sys.executable, folder, healer=Healer("model"), decider=decider, policy=Policy("off")
    )
    assert result.code == code
    assert sum(each["count"] for each in result.crashes if each["outcome"] == "healed") == limit


def test_a_users_own_heal_may_drop_and_is_marked_so(project):
    program = """
        def job_file():
            for name in ["main.py"]:
                print(int(name))  #> name = name.upper()
            return "finished"
    """
    jobs = run_jobs(sys.executable, project, program, healer="user")
    assert jobs.returned == {"file": "finished"}
    assert [each["mark"] for each in jobs.result.crashes] == ["dropping"]


@pytest.mark.slow
def test_the_command_names_the_option_that_would_help(project):
    folder = project("""
        total = 0
        for text in ["1", "oops", "2"]:
            total += int(text)
        print(total)
    """)
    refused = command.run(folder, "--yes", "--healer", "skip", "--invent")
    assert refused.code == 1
    assert "--drop N would permit" in refused.err
    permitted = command.run(folder, "--yes", "--healer", "builtin", "--drop", "1")
    assert permitted.lines == ["3"]
    assert [each["mark"] for each in permitted.crashes] == ["dropping"]


def test_guesses_that_only_lead_to_the_next_crash_end(project):
    class Guessing(Healer):
        def suggest(self, turn):
            return (replace(heal, is_guess=True) for heal in super().suggest(turn))

    folder = project("".join(f"n = int('{text}')  #> n = len('{text}')\n" for text in "abcdef"))
    decider = partial(Unattended, invent=True)
    result = harness.healed(
        sys.executable, folder, healer=Guessing("model"), decider=decider, policy=Policy("off")
    )
    assert [each["outcome"] for each in result.crashes] == [*["healed"] * 4, "declined"]
    assert "4 guesses in a row have only led to the next crash" in result.news


@pytest.mark.slow
def test_a_key_that_the_next_items_lack_too_is_a_slip(python, project):
    program = """
        def job_misspelt():
            total = 0
            for row in ({"price": n} for n in range(20)):
                total += row["prise"]  #> continue
            return total
        def job_optional():
            total = 0
            for row in ({"price": n} if n % 2 else {} for n in range(20)):
                total += row["price"]  #> continue
            return total
    """
    jobs = run_jobs(python, project, program, rehearsal="on", drop=100)
    assert jobs.returned == {"misspelt": DIED, "optional": 100}
    assert jobs.refusals("the next items fail alike") == {"misspelt"}


@pytest.mark.slow
def test_past_the_limit_a_run_that_waits_is_held_and_a_person_may_still_skip(project):
    folder = project("""
        total = 0
        for text in ["1", "oops", "2", "oops"]:
            total += int(text)
        print(total)
    """)
    options = ["--python", sys.executable, "--healer", "builtin", "--yes", "--wait", "--drop", "1"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    run = [*HEAL_LSP, "run", *options, "main.py"]
    with subprocess.Popen(run, cwd=folder, start_new_session=True, **pipes) as process:
        try:
            said = "".join(takewhile(lambda line: "heal-lsp attach" not in line, process.stderr))
            assert "that makes 2 dropped items, and --drop permits 1" in said
            attached = command.heal_lsp(folder, "attach", input="a\n")
            assert "continue" in attached.out + attached.err
            assert process.communicate(timeout=harness.TIMEOUT)[0] == "3\n"
        finally:
            process.terminate()

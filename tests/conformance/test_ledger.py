"""What the ledger says of each crash: its item, the item's place, and what the heal changed."""

import json
import sys

import pytest

from heal_engine.ledger import Ledger
from heal_engine.records import Record
from heal_guard.policy import Policy
from support.harness import healed


def entries_of(python, folder, **options):
    record = Record(str(folder), "main.py")
    result = healed(python, folder, reuse=True, record=record, policy=Policy("off"), **options)
    record.finish(result.code)
    return result, [each.model_dump() for each in Ledger(record.folder)]


def items(entries):
    found = [each["item"] for each in entries]
    return [each and (each["name"], each["value"], each["place"]) for each in found]


def changes(entry):
    return [(each["name"], each["before"], each["after"]) for each in entry["changes"]]


def test_an_item_and_its_place_are_found_and_no_iterator_is_advanced(python, project):
    rows = "".join(f"{n},{'x' if n in (2, 2999) else n}\r\n" for n in range(3000))
    program = """
        import csv, itertools
        def number(text):
            return int(text)  #> return -1
        def lines(path):
            with open(path) as file:
                for line in file:
                    yield line.strip()
        def in_a_function(texts, scale):
            cell = lambda: (texts, scale)
            with open("one.txt"):
                for position, text in enumerate(texts, 10):
                    try:
                        number(text)
                    finally:
                        cell()
        seen = 0
        with open("in.csv", newline="") as file:
            next(file)
            for row in csv.DictReader(file):
                seen += number(row["n"]) != 0
        for line in lines("one.txt"):
            seen += number(line) != 0
        for raw in open("one.txt", "rb"):
            number(raw)
        for cells in csv.reader(["1", "2", "x"]):
            number(cells[0])
        for text in ["x", "1", "x"]:
            number(text)
        in_a_function(("1", "x"), 2)
        for line in open("one.txt").readlines():
            number(line)
        for _, text in zip(itertools.count(), ["x"]):
            number(text)
        list(map(number, ["x"]))
        waiting = ["x"]
        while waiting:
            job = waiting.pop()
            number(job)
        for a, b in [(1, 2), (3,)]:  #> continue
            pass
        for n in map(int, ["1", "x", "x", "4"]):  #> continue
            pass
        text = "x"
        number(text)
        print(seen)
    """
    files = {"in.csv": f"made today\r\nid,n\r\n{rows}".encode(), "one.txt": b"1\nx\n3\nx"}
    result, entries = entries_of(python, project({"main.py": program, **files}))
    assert result.lines == ["3003"]
    found = items(entries)
    if "3.15" in python:  # whose frames are not read, so that an item has no place
        assert [(name, place) for name, _, place in found[:2]] == [("row", None)] * 2
        return
    assert [place for _, _, place in found[:2]] == [
        {"file": "in.csv", "line": n} for n in (5, 3002)
    ]
    assert "{'id': '2999', 'n': 'x'}" in found[1][1]
    assert found[2:] == [
        ("line", "'x'", {"file": "one.txt", "line": 2}),
        ("line", "'x'", {"file": "one.txt", "line": 4}),
        ("raw", r"b'x\n'", {"file": "one.txt", "line": 2}),
        ("raw", "b'x'", {"file": "one.txt", "line": 4}),
        ("cells", "['x']", {"line": 3, "index": 2}),
        ("text", "'x'", {"index": 0}),
        ("text", "'x'", {"index": 2}),
        ("position, text", "11, 'x'", {"count": 11, "index": 1}),
        ("line", r"'x\n'", {"index": 1}),  # the file is at its end, and tells nothing
        ("line", "'x'", {"index": 3}),
        ("text", "'x'", None),
        ("text", "'x'", None),
        ("job", "'x'", None),
        (None, None, {"index": 1}),  # `a` and `b` hold the item before
        (None, None, {"index": 1}),
        (None, None, {"index": 2}),
        None,
    ]


def test_what_a_heal_changes_is_listed_however_it_does_it(either_tier, project):
    folder = project("""
        import io, types
        def local(price):
            return price + 1  #> price = float(price)\\nretry()
        def returned(price):
            return price + 1  #> return 0.5
        local("2")
        returned("2")
        row, order, out = {"id": 1, "n": "2", "junk": 0}, types.SimpleNamespace(n="2"), []
        row["n"] + 1  #> row["n"] = 2\\nrow.pop("junk")
        order.n + 1  #> order.n = 2\\nout.append(3)
        if 1 / 0:  #> use(True)
            pass
        rows = [{"id": n, "n": "7" if n == 400 else n} for n in range(500)]
        sum(r["n"] + 0 for r in rows)  #> rows = [{**r, "n": int(r["n"])} for r in rows]\\nretry()
        rows[3]["n"], rows[5]["n"] = "3", "5"
        sum(r["n"] for r in rows)  #> for each in rows: each["n"] = int(each["n"])
        file = io.StringIO()
        file.write(5)  #> file.write("5")
        total = 1 / 0  #> total = 9\\nrow["id"] = 1 / 0  #> total = 8
        out += 1  #> out += [4]
    """)
    _, entries = entries_of(either_tier, folder)
    assert list(map(changes, entries)) == [
        [("price", "'2'", "2.0")],
        [("return", None, "0.5")],
        [("row['n']", "'2'", "2"), ("row['junk']", "0", None)],
        [("order.n", "'2'", "2"), ("out[0]", None, "3")],
        [("use()", None, "True")],
        [("rows[400]['n']", "'7'", "7")],
        [("each['n']", "'3'", "3"), ("each['n']", "'5'", "5")],
        [("file.write()", None, "'5'")],
        [("total", None, "8")],  # nothing of the heal that was undone
        [("out[1]", None, "4")],
    ]
    assert entries[5]["item"]["place"] == {"index": 400}
    assert entries[6]["changes"][1]["owner"] == "{'id': 5, 'n': 5}"


def test_a_crash_has_one_entry_however_many_turns_it_takes(either_tier, project):
    folder = project("""
        def number(text):
            return int(text)  #> raise
        for text in ["x", "1", "y"]:
            number(text)  #> continue
        for text in ["z"]:
            int(text)  #> other = text\\nretry()
    """)
    result, entries = entries_of(either_tier, folder)
    assert [(each["site"], each["outcome"], each["item"]["value"]) for each in entries] == [
        ("main.py:4", "healed", "'x'"),
        ("main.py:4", "healed", "'y'"),
        ("main.py:6", "failed", "'z'"),
    ]
    assert [each["is_reused"] for each in entries[:2]] == [False, True]
    assert [each["mark"] for each in entries[:2]] == ["dropping"] * 2
    assert entries[0]["raised_at"] == "main.py:2"
    assert sum(each["count"] for each in result.crashes) == 3


def test_entries_hold_no_secret_are_bounded_and_run_none_of_the_programs_code(project):
    people = "".join(f"user{n},Blue-Heron-{n}-x,n/a\n" for n in range(60))
    program = """
        import csv
        class Loud(Exception):
            def __repr__(self): print("ran")
            def __eq__(self, other): print("ran")
            __hash__ = None
        def check(age, password):
            copied = password
            if age == "n/a":
                raise ValueError("bad age for " + copied)  #> copied = copied + "!"
        for row in csv.DictReader(open("people.csv")):
            check(row["age"], row["password"])
        reader = csv.reader(open("people.csv"))
        next(reader)
        for cells in reader:
            int(cells[2])  #> cells = [*cells[:2], "0"]
        for big in [Loud(), "\\udc80" * 10**6]:
            1 / 0  #> big = [Loud(), list(range(10**5))]
    """
    folder = project({"main.py": program, "people.csv": f"name,password,age\n{people}"})
    result, entries = entries_of(sys.executable, folder)
    assert (result.out, len(entries)) == ("", 122)
    assert "Heron" not in json.dumps(entries)
    assert "user59" in entries[59]["item"]["value"]
    assert "user59" in entries[119]["item"]["value"]
    assert max(len(json.dumps(each)) for each in entries) < 3000


def test_threads_and_processes_share_the_ledger(project):
    folder = project("""
        import os, threading
        def work(first):
            for n in range(first, first + 25):
                n / 0  #> pass
        work(0)
        child = os.fork()
        threads = [threading.Thread(target=work, args=(100 * k + 1000 * bool(child),)) for k in (1, 2)]
        for thread in threads: thread.start()
        for thread in threads: thread.join()
        os.waitpid(child, 0) if child else os._exit(0)
    """)
    _, entries = entries_of(sys.executable, folder)
    expected = [n for first in (0, 100, 200, 1100, 1200) for n in range(first, first + 25)]
    assert sorted(int(each["item"]["value"]) for each in entries) == expected


@pytest.mark.slow
def test_a_data_frames_row_and_cell_are_shown(project):
    pytest.importorskip("pandas")
    folder = project("""
        import pandas
        frame = pandas.DataFrame({"id": ["a", "b"], "n": ["1", "x"]})
        for index, row in frame.iterrows():
            int(row["n"])  #> frame.loc[index, "n"] = "0"
    """)
    _, (entry,) = entries_of(sys.executable, folder)
    assert entry["item"]["value"] == "1, {'id': 'b', 'n': 'x'}"
    assert changes(entry) == [("frame.loc[(1, 'n')]", "'x'", "'0'")]

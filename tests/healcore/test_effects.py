"""The table of effects, against what the libraries really do."""

import collections
import copy
import csv
import heapq
import io
import json
import os
import pickle
import queue
import re
import shutil
import sqlite3
from pathlib import Path

import pytest

from heal_guard.effects import everyday, table
from heal_guard.effects.calls import UNLISTED, changed, effect_of_function, is_pure, pick
from heal_guard.effects.lookup import expand


class Switch(dict):
    def assign(self, value): ...

    def toggle(self): ...

    def get(self, key): ...


class Text(str):
    def strip(self): ...


def test_each_call_stands_in_one_row():
    names = collections.Counter(
        name for row in (*table.ROWS, *everyday.ROWS) for name in expand(row.names)
    )
    assert [name for name, count in names.items() if count > 1] == []


def test_no_effect_is_guessed_from_a_name_or_a_base_class():
    for method in (Switch().assign, Switch().toggle, Switch().get, Text().strip, [].__init__):
        assert effect_of_function(method) is UNLISTED
    assert changed(UNLISTED, "receiver", ["first"], {"k": "named"}) == [
        "receiver",
        "first",
        "named",
    ]
    assert is_pure(Switch().keys)
    assert is_pure(Text().lower)


def test_a_protected_call_has_a_target_and_a_content():
    def parts(function, *args, **keywords):
        row = effect_of_function(function)
        return row.kind, *(pick(each, "self", args, keywords) for each in (row.target, row.content))

    assert parts(shutil.copy, "a", dst="b") == ("write", ["b"], ["a"])
    assert parts(Path().replace, "b") == ("write", ["b"], ["self"])
    assert parts(json.dump, "data", "file") == ("write", ["file"], ["data"])
    assert parts(os.remove, path="a") == ("delete", ["a"], [])
    assert parts(sqlite3.Cursor.execute, "text", "values") == ("sql", ["text"], ["values"])


def test_what_takes_an_item_consumes():
    database = sqlite3.connect(":memory:")
    taking = [queue.Queue().get, database.cursor().fetchone, next, io.StringIO().read, [].pop]
    database.close()
    for function in [*taking, json.load, csv.DictReader, heapq.heappop]:
        assert effect_of_function(function).consumes, function
    assert not effect_of_function({}.get).consumes


def test_a_call_that_calls_its_argument_is_not_pure():
    assert not is_pure(map, (os.remove, ["a"]))
    assert not is_pure(json.loads, ("{}",), {"object_hook": print})
    assert is_pure(re.sub, ("a", "b", "text"))


def _unchanged_by_pure_methods(sample, argument_lists):
    """Call each method that the table calls pure, and give the names of those that could run."""
    ran = set()
    for name in (each for each in dir(type(sample)) if not each.startswith("_")):
        for arguments in argument_lists:
            value = copy.deepcopy(sample)
            before = pickle.dumps(copy.deepcopy(value))
            try:
                method = getattr(value, name)
                if not (callable(method) and is_pure(method, arguments)):
                    continue
                method(*arguments)
            except Exception:
                continue
            assert pickle.dumps(copy.deepcopy(value)) == before, name
            ran.add(name)
    return ran


def test_pure_methods_of_containers_change_nothing():
    samples = [[2, 1], {1: 2}, {1, 2}, collections.deque([2, 1]), collections.Counter([1, 1])]
    samples += [collections.OrderedDict({1: 2, 0: 1}), collections.defaultdict(int, {2: 1})]
    for sample in samples:
        assert "copy" in _unchanged_by_pure_methods(sample, [(), (1,), ([3],), (0, 1)])


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_arrays_and_frames_change_only_where_the_table_says():
    import numpy
    import pandas

    array = numpy.array([[3.0, numpy.nan], [1.0, 2.0]])
    frame = pandas.DataFrame(array, columns=["a", "b"])
    for sample in (array, frame, frame["b"]):
        assert len(_unchanged_by_pure_methods(sample, [(), (0,), ("b",), (0, 1)])) > 20
    assert not is_pure(array.sort)
    assert not is_pure(numpy.add, (array, array, array))
    assert not is_pure(frame.fillna, (0,), {"inplace": True})

    for name in ("view", "ravel", "squeeze", "transpose", "diagonal", "copy", "flatten", "round"):
        method = getattr(array, name)
        if numpy.shares_memory(method(), array):
            assert "self" in effect_of_function(method).shares, name
    assert not effect_of_function(array.copy).shares

"""Tell which member of a long list a loop has come to, so that no turn need look at them all.

A loop's iterator cannot be read from its frame, but the collector knows who refers to the list.
"""

from __future__ import annotations

import ast
import gc
import sys
from typing import Any

from heal_guard.flow.outline import Step
from heal_guard.taint.evaluation import Evaluation
from heal_guard.taint.values import Value, bag, sequence

_ITERATORS: tuple[type, ...] = (type(iter([])), type(iter(())))
_SHORT = 256
_BLOCKS_SEARCHED_FOR_A_MEMBER = 100  # of memory, in the time that one member takes to look at


def narrowed(ev: Evaluation, header: Step, source: Value) -> Value:
    """`source`, with each long list in it cut down to the members that this turn may get."""
    node = header.node.iter
    if source.draft is None:
        return _near_cursors(ev, header, source)
    function = ev.state.read(getattr(getattr(node, "func", None), "id", "")).obj
    rows = source.draft.others
    if not (function is enumerate or function is zip) or len(rows) != 1 or rows[0].draft is None:
        return source
    if any(isinstance(each, ast.Starred) for each in node.args):
        return source
    columns, is_narrower = list(rows[0].draft.parts.values()), False
    for place, column in enumerate(columns):
        if column.pick is not None:
            near = _near_cursors(ev, header, column.pick[0])
            if near is not column.pick[0]:
                columns[place], is_narrower = ev.members.element(near), True
            elif type(near.obj) not in (list, tuple):
                return source  # it may be a generator, whose items come in by other ways
    if not is_narrower:
        return source
    return bag(None, [sequence(tuple, columns)], source.draft.shape).under(source.taint)


def _near_cursors(ev: Evaluation, header: Step, source: Value) -> Value:
    obj = source.obj
    if type(obj) not in (list, tuple) or len(obj) <= _SHORT or source.is_copy or source.taint:
        return source
    # The guard may look before the iterator moves on, or after.
    ahead = [len(obj) - each.__length_hint__() for each in _iterators(ev, header, obj)]
    places = [n for place in ahead for n in (place - 1, place) if 0 <= n < len(obj)]
    members = [ev.members.at(obj, n) for n in places]
    return bag(None, members, ev.members.shape(source)) if ahead else source


def _iterators(ev: Evaluation, header: Step, obj: Any) -> list[Any]:
    """Empty until the turns so far have cost as much as the search does."""
    cursors = ev.state.cursors.setdefault(header, {})
    spent, found = cursors.get(id(obj), (0, None))
    if found is None:
        spent += len(obj) * _BLOCKS_SEARCHED_FOR_A_MEMBER
        if spent >= sys.getallocatedblocks():
            ev.spend(sys.getallocatedblocks())
            found = [each for each in gc.get_referrers(obj) if type(each) in _ITERATORS]
        cursors[id(obj)] = spent, found
    return found or []

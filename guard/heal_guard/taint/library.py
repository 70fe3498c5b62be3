"""A library call with no model: any input may reach its result, its receiver and its callbacks."""

from __future__ import annotations

import enum
import io
import types
from typing import Any

from heal_guard.effects.lookup import OPERATIONS, Callee, expand, owners_of
from heal_guard.resolve import MISSING, UNKNOWN, is_a, is_known
from heal_guard.taint import ambient, budget, containers, storing
from heal_guard.taint.attributes import attributes_of
from heal_guard.taint.evaluation import Evaluation
from heal_guard.taint.plan import Call
from heal_guard.taint.values import ATOMS, CONTAINERS, Taint, Value

# Objects that stand for something outside, or run other code. They keep nothing that they are
# given for later calls to find, so they take no taint and give none.
_HANDLES = frozenset(
    expand(
        """logging.{Logger,LoggerAdapter,Handler} concurrent.Executor asyncio.AbstractEventLoop
        contextlib.{ExitStack,AsyncExitStack} multiprocessing.Pool socket.socket thread.{lock,RLock}
        unittest.TestCase {sqlite3,psycopg,sqlalchemy}.Connection psycopg2.connection
        csv.{writer,Writer,DictWriter}"""
    )
)
_UNCHANGING = frozenset(
    expand(
        """pathlib.PurePath decimal.Decimal fractions.Fraction uuid.UUID re.{Pattern,Match}
        datetime.{date,time,timedelta,tzinfo} string.Template numpy.{generic,dtype} struct.Struct
        json.{JSONEncoder,JSONDecoder}"""
    )
)
_NEVER_CHANGED = (str, bytes, int, float, tuple, frozenset, type, types.ModuleType, enum.Enum)
# Methods that begin like these leave their object as it is.
_READING = tuple(
    """get is has find search match format to as count index copy keys values items most_common
    render startswith endswith union intersection difference symmetric_difference hexdigest
    digest""".split()
)
# Their functions make new values. Arrays change only by the methods below, or when told to.
_PURE_PACKAGES = frozenset(
    """builtins operator math cmath statistics json re posixpath ntpath genericpath os itertools
    functools copy pickle string textwrap pprint logging warnings typing numpy pandas scipy sympy
    dataclasses threading concurrent asyncio subprocess shutil pathlib hashlib base64""".split()
)
_IN_PLACE = frozenset("fill sort put resize itemset partition insert pop update".split())
_CHANGE_THEIR_FIRST = frozenset("copyto put place putmask fill_diagonal shuffle setitem".split())
_FILE_READERS = ("open", "stat", "listdir", "read_text", "read_bytes", "getsize", "scandir")
_PARSERS = ("loads", "load", "strptime", "fromisoformat", "literal_eval", "index", "unpack")
_LARGEST_SNAPSHOT = 1000


def unknown(ev: Evaluation, call: Call) -> Value:
    """A call of something that cannot be seen yet."""
    if not ev.is_quiet:
        ev.plan.calls.append(call)
    owner, taint = call.receiver, _inputs(ev, call, call.inputs())
    if owner is not None and owner.obj is UNKNOWN and not ev.is_quiet:
        if call.name in containers.MUTATORS or call.name in ("write", "put", "set", "set_result"):
            storing.unseen(ev, call.node, call.inputs()[1:])
    ev.at_risk(taint, "other")
    return Value(taint=taint)


def opaque(ev: Evaluation, call: Call, callee: Callee) -> Value:
    owner = call.receiver
    is_handle = owner is not None and _is_among(owner.obj, _HANDLES)
    given = call.inputs()[1:] if owner is not None else call.inputs()
    passed = _inputs(ev, call, given)
    taint = passed or (owner and (owner.taint if is_handle else _inputs(ev, call, [owner])))
    if callee.package == "decimal" and not call.name.endswith("context"):
        taint = taint or ambient.current(ev.heap)
    if ev.is_quiet:
        return Value(taint=taint or None)
    is_parser = callee.name in _PARSERS or callee.owners[:1] in (
        [("builtins", "int")],
        [("builtins", "float")],
    )
    ev.at_risk(
        taint or None, "value" if is_parser else "file" if callee.name in _FILE_READERS else "other"
    )
    cause = passed or call.control
    storing.advanced(ev, call.args, cause)
    if cause is not None and owner is not None and callee.package == "logging":
        storing.taint_whole(
            ev, owner.obj, cause if callee.name.startswith(("set", "add", "remove")) else None
        )
    elif cause is not None and owner is not None and not is_handle:
        _change_receiver(ev, call, callee, owner.obj, cause)
    if taint or cause:
        _change_arguments(ev, call, callee, taint or cause)  # type: ignore[arg-type]
    elif ev.heap.objects:
        for each in call.inputs():
            if type(each.obj) is list and id(each.obj) in ev.heap.shadows:
                storing.rearranged(ev, each.obj, [], None)
    if callee.package in ("concurrent", "multiprocessing", "asyncio", "queue"):
        ev.plan.waits = True
    if passed is not None:
        ev.tracker.sentry.on_unmodelled(ev, call, callee, passed)
    return Value(taint=taint or None)


def _inputs(ev: Evaluation, call: Call, values: list[Value]) -> Taint | None:
    members, plan = ev.members, ev.plan
    taint = members.any_deep(values)
    for key in ev.tracker.handover.callbacks(ev, call):
        taint = taint or members.any_deep(plan.expect(key))
    for value in values:
        if hasattr(type(value.obj), "__next__"):
            taint = taint or members.any_deep(plan.expect(None)) or plan.late_shape
        if ev.tracker.handover.strays:
            taint = taint or ev.tracker.handover.stray_in(value.obj)
    return taint


def _change_receiver(ev: Evaluation, call: Call, callee: Callee, obj: Any, cause: Taint) -> None:
    if not _may_change(obj) or (callee.name.startswith(_READING) and "update" not in callee.name):
        return
    if callee.package in ("numpy", "pandas", "scipy") and callee.owners[0][1] in (
        "ndarray",
        "DataFrame",
        "Series",
    ):
        if callee.name not in _IN_PLACE and "inplace" not in call.keywords:
            return
    is_stream = is_a(obj, io.IOBase) and not is_a(obj, (io.StringIO, io.BytesIO))
    operation = OPERATIONS.find(callee)
    if operation is not None and (is_stream or operation.row.kind == "network"):
        return  # what has gone out of the process is out of sight
    if ev.tracker.is_programs_class(type(obj)) and not is_a(obj, (BaseException, *CONTAINERS)):
        _watch_attributes(ev, obj, cause)
    else:
        storing.taint_whole(ev, obj, cause)


def _change_arguments(ev: Evaluation, call: Call, callee: Callee, cause: Taint) -> None:
    out = call.keywords.get("out") or (
        call.argument(0) if callee.name in _CHANGE_THEIR_FIRST else None
    )
    if out is not None and is_known(out.obj):
        storing.taint_whole(ev, out.obj, cause)
    for value in call.args if "into" in callee.name else ():
        storing.taint_whole(
            ev, value.obj, cause if is_a(value.obj, (bytearray, memoryview)) else None
        )
    if callee.package in _PURE_PACKAGES and not callee.owners:
        return
    for position, value in enumerate([*call.args, *call.keywords.values()]):
        obj = value.obj
        if is_a(obj, (list, dict, set, bytearray, memoryview)) or type(obj).__name__ == "deque":
            _watch_container(ev, obj, cause)
        elif not _may_change(obj) or callee.package in _PURE_PACKAGES:
            continue
        elif ev.tracker.is_programs_class(type(obj)) or type(obj).__name__.endswith("Namespace"):
            _watch_attributes(ev, obj, cause)
        elif position == 0 and call.receiver is None and not is_a(obj, io.IOBase):
            storing.taint_whole(ev, obj, cause)


def _watch_container(ev: Evaluation, obj: Any, cause: Taint) -> None:
    ev.spend(budget.OBJECT * min(len(obj), _LARGEST_SNAPSHOT))
    before = _snapshot(obj)
    ev.afterwards(lambda: storing.taint_whole(ev, obj, cause if _snapshot(obj) != before else None))


def _watch_attributes(ev: Evaluation, obj: Any, cause: Taint) -> None:
    own = attributes_of(obj)
    if own is None:
        storing.taint_whole(ev, obj, cause)
        return
    before = dict(own)
    for held in before.values():
        if type(held) in (list, dict, set):
            _watch_container(ev, held, cause)

    def compare() -> None:
        for name, held in list(own.items()):
            if before.get(name, MISSING) is not held:
                ev.heap.put(own, name, cause, held)

    ev.afterwards(compare)


def _snapshot(obj: Any) -> object:
    if len(obj) > _LARGEST_SNAPSHOT:
        return len(obj) if is_a(obj, (dict, set)) else object()
    return (
        bytes(obj)
        if is_a(obj, (bytearray, memoryview))
        else list(map(id, dict.values(obj) if is_a(obj, dict) else obj))
    )


def _may_change(obj: Any) -> bool:
    if obj is UNKNOWN or type(obj) in ATOMS or is_a(obj, _NEVER_CHANGED) or callable(obj):
        return False
    return not _is_among(obj, _UNCHANGING) and not _is_among(obj, _HANDLES)


def _is_among(obj: Any, classes: frozenset[str]) -> bool:
    return obj is not UNKNOWN and any(f"{a}.{b}" in classes for a, b in owners_of(type(obj)))

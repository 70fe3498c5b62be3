"""A call of a library: whether it is protected, and what comes of it."""

import ast
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from heal_guard.effects import conditions, streams, table
from heal_guard.effects.lookup import OPERATIONS, Callee, Operation, expand, package_of
from heal_guard.resolve import MISSING, UNKNOWN
from heal_static import objects
from heal_static.machine import Machine, NoWayOn
from heal_static.snapshot import Thing
from heal_static.state import (
    ANY,
    OPAQUE,
    PLAIN,
    Taint,
    Value,
    constant,
    either,
    join,
    join_all,
    possibly,
)

# Their functions perform nothing that the table does not list, and keep nothing.
_PURE = frozenset(
    """builtins math cmath statistics decimal fractions operator itertools functools collections
    json re string textwrap base64 hashlib datetime time copy posixpath ntpath genericpath pathlib
    os uuid typing dataclasses numpy unicodedata struct heapq bisect urllib io csv sys
    pprint""".split()
)
# Whatever they are given is sure to be in the result.
_CONVERTING = frozenset(
    expand(
        """builtins.{str,repr,int,float,bytes,abs,round,format} json.dumps pathlib.{Path,PosixPath}
        {os,posixpath}.{join,normpath,abspath,basename,fspath}"""
    )
)
_PLAIN_RESULTS = frozenset(
    "str repr int float bytes abs round format len bool dumps hash isinstance print".split()
)
_ENDING = frozenset(["sys.exit", "os._exit", "builtins.exit", "builtins.quit"])
_GROWING = frozenset("append appendleft add insert extend extendleft update setdefault".split())
_SHUFFLING = frozenset("pop popleft popitem remove discard clear sort reverse rotate".split())
_READING = frozenset("get items values keys copy index count most_common union difference".split())
# The class of what a function returns, where that class has protected methods.
_RETURNS = {
    "sqlite3.connect": ("sqlite3", "Connection"),
    "sqlite3.cursor": ("sqlite3", "Cursor"),
    "sqlite3.execute": ("sqlite3", "Cursor"),
    "socket.create_connection": ("socket", "socket"),
    "socket.create_server": ("socket", "socket"),
    "psycopg.connect": ("psycopg", "Connection"),
    "psycopg.cursor": ("psycopg", "Cursor"),
    **dict.fromkeys(
        expand("pathlib.{joinpath,with_suffix,with_name,resolve,absolute,expanduser,home,cwd}"),
        ("pathlib", "Path"),
    ),
}


@dataclass
class Call:
    node: ast.AST
    args: list[Value]
    keywords: dict[str, Value] = field(default_factory=dict)
    spread: list[Value] = field(default_factory=list)
    receiver: Value | None = None
    chosen: Taint | None = None  # the taint of which function it is
    is_sure: bool = True  # that it is this function

    def given(self) -> list[Value]:
        return [*self.args, *self.keywords.values(), *self.spread]


def callee_of(thing: Thing) -> Callee:
    if thing.callee is not None:
        return Callee(*thing.callee)
    package, *_, name = (
        ("", *thing.dotted.split("."))[1:] if "." in thing.dotted else ("", thing.dotted)
    )
    package = package_of(package)
    is_class = name[:1].isupper() or (package, name) == ("socket", "socket")
    return Callee(package, "__init__", [(package, name)]) if is_class else Callee(package, name)


def call_library(
    machine: Machine, call: Call, callee: Callee, call_back: Callable[[Call], Value]
) -> Value:
    state, receiver = machine.state, call.receiver
    short = f"{callee.package}.{callee.owners[0][1] if callee.name == '__init__' else callee.name}"
    is_variable = ("os", "Environ") in callee.owners and callee.name in _GROWING | _SHUFFLING
    operation = OPERATIONS.find(callee._replace(name="__setitem__") if is_variable else callee)
    if operation is not None:
        check(machine, call, operation)
    if short in _ENDING:
        machine.raised.append(state.copy())
        machine.jumps += 1
        raise NoWayOn
    results = call_back(call)
    state = machine.state
    passed = either(*map(state.deep, call.given()), results.taint)
    taint = either(passed, call.chosen, state.deep(receiver) if receiver else None)
    if operation is None:
        _check_unlisted(machine, call, callee, short, either(taint, state.control))
    if any(_has_special_methods(machine, each) for each in call.given()):
        machine.lose_sight(f"`{short}` may call the program's special methods", *call.given())
    if operation is None:
        _change(machine, call, callee, either(passed, state.control))
    direct = either(*(each.taint for each in [*call.args, *filter(None, [receiver])]))
    if callee.name in ("join", "format") and receiver is not None and not receiver.things:
        direct = either(direct, *map(state.deep, call.args[: 1 if callee.name == "join" else 0]))
        direct = (
            direct
            if callee.name == "join" or ("{}" in str(receiver.constant) and len(call.args) == 1)
            else possibly(direct)
        )
    is_converting = short in _CONVERTING or (receiver is not None and not receiver.things)
    return _result(machine, call, callee, short).under(
        direct if is_converting and direct else possibly(taint)
    )


def _check_unlisted(
    machine: Machine, call: Call, callee: Callee, short: str, taint: Taint | None
) -> None:
    """A function that the table does not list may still perform what it does."""
    state, receiver = machine.state, call.receiver
    if taint and any(state.things[each.only or 0].place == streams.FILE for each in call.given()):
        machine.find("write", short, call.node, taint, is_sure=False)
    owner = callee.owners[0][1] if callee.owners else ""
    is_resuming = "generator" in owner or "coroutine" in owner or short == "builtins.next"
    is_on_stream = callee.package in ("io", "csv", "os", "sys") and callee.name.startswith(
        ("write", "set")
    )
    if is_resuming:
        machine.lose_sight("a generator is resumed", *call.given(), receiver or PLAIN)
    elif is_on_stream or "into" in callee.name or callee.package not in _PURE:
        if taint or (state.has_spread and (receiver or any(map(state.is_murky, call.given())))):
            machine.doubt(f"changed state goes into `{short}`, of which there is no model")


def _has_special_methods(machine: Machine, value: Value) -> bool:
    return any(
        machine.state.things[each].is_in_scope and machine.state.things[each].kind == "object"
        for each in value.things
    )


def _change(machine: Machine, call: Call, callee: Callee, taint: Taint | None) -> None:
    if call.receiver is not None and callee.package != "pathlib":
        machine.touch(call.receiver, taint)
    if callee.package in ("heapq", "bisect", "random", "operator") or callee.name in (
        "setattr",
        "next",
    ):
        for value in call.args[:1]:
            machine.touch(value, taint)
            for number in filter(None, value.things):
                machine.state.write(number, ANY, join_all(call.args[1:], PLAIN), is_weak=True)
    for value in call.given() if callee.name == "dump" else ():
        machine.touch(
            Value(frozenset(n for n in value.things if machine.state.things[n].place)), taint
        )


def _result(machine: Machine, call: Call, callee: Callee, short: str) -> Value:
    state = machine.state
    if short in ("io.open", "builtins.open", "pathlib.open"):
        return _file(machine, streams.FILE)
    if short in ("io.StringIO", "io.BytesIO"):
        return _file(machine, streams.MEMORY)
    if short == "csv.writer" and call.args:
        place = state.things[call.args[0].only or 0].place
        writer = objects.instance(state, "csv", "writer", place)
        state.write(writer.only or 0, "stream", call.args[0])
        return writer
    if short == "socket.socketpair":
        ends = {str(n): objects.instance(state, "socket", "socket") for n in range(2)}
        return objects.container(state, "sequence", ends)
    if short in _RETURNS:
        return objects.instance(state, *_RETURNS[short])
    if short.partition(".")[2] in _PLAIN_RESULTS or (
        short in _CONVERTING and callee.package != "pathlib"
    ):
        return _worked_out(call, short)
    if call.receiver is not None and not call.receiver.things:
        return OPAQUE if "split" in callee.name or "partition" in callee.name else PLAIN
    if short in (
        "builtins.list",
        "builtins.tuple",
        "builtins.sorted",
        "builtins.set",
        "builtins.reversed",
        "builtins.range",
    ):
        return objects.container(
            state, "sequence", {ANY: join_all(map(state.element, call.args), PLAIN)}
        )
    if callee.name == "__init__" and callee.package not in ("builtins", "collections", "itertools"):
        kind = state.make(
            Thing(kind="class", callee=(callee.package, callee.name, list(callee.owners)))
        )
        return state.make(
            Thing(kind="object", of_class=kind.only),
            {"held": join_all(call.given(), PLAIN).blurred()},
        )
    return OPAQUE


def _worked_out(call: Call, short: str) -> Value:
    function: Any = {
        "builtins.int": int,
        "builtins.float": float,
        "builtins.str": str,
        "builtins.len": len,
    }.get(short)
    if (
        function is None
        or len(call.given()) != 1
        or not call.args
        or call.args[0].constant is UNKNOWN
    ):
        return PLAIN
    try:
        return constant(function(call.args[0].constant))
    except (TypeError, ValueError, OverflowError):
        return PLAIN


def _file(machine: Machine, place: str) -> Value:
    return objects.instance(machine.state, "io", "IOBase", place)


def check(machine: Machine, call: Call, operation: Operation) -> None:
    state, row = machine.state, operation.row
    values = [
        *call.args,
        *call.spread,
        *(v for k, v in call.keywords.items() if k not in table.INERT_ARGUMENTS),
    ]
    owner = call.receiver or PLAIN
    receiver = owner.taint if row.kind in ("sql", "write") else state.deep(owner)
    taint = either(state.control, call.chosen, receiver, *map(state.deep, values))
    subjects: list[Value] = []

    def argument(name: str, position: int) -> Any:
        found = call.receiver if name == "self" else call.keywords.get(name)
        found = found or (call.args[position] if 0 <= position < len(call.args) else None)
        if found is None and row.when == "printed" and machine.snapshot.is_stdout_a_file:
            return UNKNOWN
        if found is None:
            return UNKNOWN if call.spread else MISSING
        subjects.append(found)
        thing = state.things[found.only or 0]
        return thing if thing.place and thing.place != streams.NOWHERE else found.constant

    def place_of(subject: Any) -> str:
        if isinstance(subject, Thing) and subject.place == streams.MEMORY:
            inner = state.held(subjects[0].only or 0, "stream")
            machine.touch(join(subjects[0], inner or PLAIN), taint)
            if (
                taint
                and (subjects[0].only or 0) < state.live
                and row.subject == "self"
                and "csv" in operation.name
            ):
                machine.doubt("changed state goes into a buffer that is not known")
        return subject.place if isinstance(subject, Thing) else streams.destination(subject)[0]

    kind = conditions.kind_of(row, argument, place_of)
    if kind is not None and taint is not None:
        subject = state.things[subjects[0].only or 0] if subjects else None
        is_known = not row.when or (
            bool(subjects)
            and (subjects[0].constant is not UNKNOWN or bool(subject and subject.place))
        )
        is_open = bool(
            subject and subject.place == streams.FILE and (subjects[0].only or 0) < state.live
        )
        machine.find(
            kind,
            operation.name,
            call.node,
            taint,
            call.is_sure and is_known and row.when != "processes",
            is_open,
        )
    elif kind is not None and state.has_spread and any(map(state.is_murky, values)):
        machine.doubt(f"the arguments of `{operation.name}` are not known")
    elif (
        taint is not None
        and row.when in ("secret", "key-file", "opens")
        and subjects[-1:]
        and subjects[-1].taint
    ):
        machine.doubt(f"`{operation.name}` may read a secret")


def call_container(machine: Machine, call: Call, number: int, name: str) -> Value:
    """A method of a list, a set or a dictionary."""
    state, this = machine.state, Value(frozenset([number]))
    assert call.receiver is not None
    members, given = state.element(this), join_all(call.given(), PLAIN)
    if state.things[number].dotted == "sys.path" and (
        taint := either(state.control, state.deep(given))
    ):
        if name in _GROWING | _SHUFFLING:
            machine.find("environment", "sys.path", call.node, taint, call.is_sure)
    if name not in _GROWING | _SHUFFLING | _READING:
        return machine.lose_sight(f"`{name}` is not followed", this, *call.given())
    if name in _GROWING | _SHUFFLING:
        added = (
            join(given, state.element(given))
            if name in ("extend", "extendleft", "update")
            else given
        )
        is_placed = name in ("append", "appendleft", "extend")
        machine.touch(
            this,
            either(state.control, call.receiver.taint, None if is_placed else state.deep(given)),
        )
        machine.store(
            number,
            ANY,
            join(added, members) if not is_placed else added,
            "goes into a container",
            True,
        )
    if name == "get" and call.args and objects.key_of(state, number, call.args[0]):
        exact = state.read(number, objects.key_of(state, number, call.args[0]) or "")
        if exact is not None:
            return exact.under(either(call.receiver.taint, call.args[0].taint))
    if name in ("items", "values", "keys", "copy"):
        pair = objects.container(
            state, "sequence", {"0": Value(taint=state.shape(this)), "1": members}
        )
        inner = {"items": pair, "keys": Value(taint=state.shape(this))}.get(name, members)
        kind = state.things[number].kind if name == "copy" else "sequence"
        return objects.container(state, kind, {ANY: inner}).under(
            possibly(state.shape(call.receiver))
        )
    return (
        join(members, given)
        .blurred()
        .under(possibly(either(state.deep(given), call.receiver.taint)))
    )


def call_unknown(machine: Machine, call: Call, name: str) -> Value:
    state = machine.state
    values = [*call.given(), *filter(None, [call.receiver])]
    taint = either(state.control, call.chosen, *map(state.deep, values))
    if taint is not None and name in table.TELLING_METHODS:
        machine.find(
            OPERATIONS.kinds_of_method(name)[0],
            name,
            call.node,
            taint,
            False,
        )
    machine.needs_inference |= taint is not None or state.has_spread
    return machine.lose_sight(
        f"`{name or 'a call'}` is not resolved", *values, Value(taint=call.chosen)
    )

"""A call of a library, by the table of effects: whether it is protected, and what comes of it."""

import ast
import os
from dataclasses import dataclass, field
from typing import Any

from heal_guard.effects import conditions, streams, table
from heal_guard.effects.calls import UNLISTED, changed, effect_of, pick
from heal_guard.effects.lookup import OPERATIONS, Callee, Operation, package_of, shown_name
from heal_guard.effects.table import Row
from heal_guard.resolve import MISSING, UNKNOWN
from heal_static.machine import NoWayOn
from heal_static.objects import Objects
from heal_static.outputs import Reach, is_output
from heal_static.snapshot import Thing
from heal_static.state import (
    ANY,
    CODE,
    CONTAINERS,
    OPAQUE,
    PLAIN,
    Taint,
    Value,
    either,
    join_all,
    one,
    possibly,
)

_BASES = {"io": [("io", "IOBase")], "pathlib": [("pathlib", "PurePath")]}
_PLACES = {"io.IOBase": streams.FILE, "io.StringIO": streams.MEMORY}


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

    def picked(self, words: str) -> list[Value]:
        """The arguments that a row's field names, or may."""
        spread = self.spread if words not in ("", "self") else []
        return pick(words, self.receiver, self.args, self.keywords) + spread


def callee_of(thing: Thing) -> Callee:
    if thing.callee is not None:
        return Callee(*thing.callee)
    package, name = package_of(thing.dotted), thing.dotted.rpartition(".")[2]
    is_class = name[:1].isupper() or (package, name) == ("socket", "socket")
    return Callee(package, "__init__", [(package, name)]) if is_class else Callee(package, name)


class Libraries(Objects):
    failed_names: frozenset[str] = frozenset()  # the variables in the failed statement

    def call_back(self, call: Call, functions: list[Value]) -> Taint | None:
        raise NotImplementedError

    def call_library(self, call: Call, callee: Callee) -> Value:
        row, name = effect_of(callee), shown_name(callee)
        is_variable = ("os", "Environ") in callee.owners and callee.name in table.ENVIRON_SETTERS
        self.check(call, callee._replace(name="__setitem__") if is_variable else callee)
        if row.returns == "never":
            self.raised.append(self.state.copy())
            self.jumps += 1
            raise NoWayOn
        called = self.call_back(call, call.picked(row.calls))
        passed = either(self.state.deep(*call.given()), called, call.chosen)
        taint = either(passed, self.state.deep(call.receiver or PLAIN))
        self._look_for_unseen_work(call, row, name, either(taint, self.state.control))
        self._change(call, row, callee, either(passed, self.state.control))
        result = self._result(call, row, callee)
        if row.returns in ("list", "rows", "values", "dict", "member"):
            # The result has its members' taint already. This is for their choice and order.
            shapes = map(self.state.shape, call.picked("self *"))
            is_in_order = name in ("list", "tuple", "enumerate", "zip")
            return result.under(possibly(either(None if is_in_order else passed, *shapes)))
        shown = self.state.deep(*call.picked(row.content)) if not row.kind else None
        # A part of parsed data need not depend on all of its text.
        inputs = call.picked("self" if row.returns == "data" else "self 0+")
        direct = either(shown, *(each.taint for each in inputs))
        return result.under(either(direct if row.returns else None, possibly(taint)))

    def _look_for_unseen_work(self, call: Call, row: Row, name: str, taint: Taint | None) -> None:
        state, is_unlisted = self.state, row.changes == UNLISTED.changes
        written = call.picked(row.changes.replace("self", "")) if taint and not row.kind else []
        if taint and any(state.thing(each).place == streams.FILE for each in written):
            self.find("write", name, call.node, taint, False, is_output=True)
        if is_unlisted and not row.kind:
            self.may_have_made_files = True
            state.unsettled = len(state.things)
            if taint or state.has_spread:
                self.doubt(f"what `{name}` does is not known")
        elif "outside" in row.changes and taint and not row.kind and name != "time.sleep":
            self.doubt(f"changed state goes into `{name}`")
        things = [state.things[each] for each in state.reachable(*call.given())]
        if any(self._has_methods(each, is_unlisted) for each in things):
            self.lose_sight(f"`{name}` may call the program's own methods", *call.given())
        # Such as a generator that is resumed, or a thread that is started.
        inputs = (state.things[n] for each in call.picked("self *") for n in each.things)
        if any(state.is_foreign(each) and not each.place for each in inputs):
            state.unsettled = len(state.things)
            if (state.has_spread or state.control) and not (row.kind and taint):
                self.doubt(f"`{name}` may run code that is not followed")

    def _has_methods(self, thing: Thing, may_call_any: bool) -> bool:
        if not thing.is_in_scope:
            return False
        bases = (self.state.things[each] for each in self.state.things[thing.of_class or 0].bases)
        names = {name for base in bases for name in base.members} - {"__init__", "__name__"}
        return may_call_any or any(name.endswith("__") for name in names)

    def _change(self, call: Call, row: Row, callee: Callee, cause: Taint | None) -> None:
        state = self.state
        targets = changed(row, call.receiver, call.args + call.spread, call.keywords)
        targets += call.picked(row.consumes)
        if row.changes == UNLISTED.changes:
            targets = [] if row.kind else list(map(one, state.reachable(*targets)))
        kept = call.picked(row.keeps)
        is_appending = callee.name in ("append", "appendleft") and callee.package != "pandas"
        for target, number in ((each, n) for each in targets for n in each.things):
            thing = state.things[number]
            if thing.dotted == "sys.path" and cause:
                self.find("environment", "sys.path", call.node, cause, call.is_sure)
            if thing.kind in CODE or (state.is_sealed(thing) and (row.kind or not row.returns)):
                continue
            if thing.kind not in CONTAINERS or not is_appending:
                self.touch(one(number), cause)
            self.touch(one(number), either(state.control, target.taint))
            if thing.kind in CONTAINERS:
                moved = [] if is_appending else [*map(state.element, [target, *kept])]
                added = join_all([*kept, *moved], PLAIN)
                self.store(number, ANY, added, "goes into a container", is_weak=True)

    def _result(self, call: Call, row: Row, callee: Callee) -> Value:
        state, kept = self.state, call.picked(row.keeps)
        returns, _, item = row.returns.partition(" ")
        if returns == "atom":
            return PLAIN
        if returns == "data":
            data = state.make(Thing(kind="data"))
            state.write(data.only or 0, ANY, data)
            return data
        if returns == "member":
            return self._member(call, call.picked(row.shares))
        if returns == "list":
            return state.bag(self.instance(item)) if item else state.bag(*map(self.iterate, kept))
        if returns == "values":
            return state.bag(*map(state.element, kept))
        if returns == "rows" and not call.spread:
            columns = [self.iterate(each) for each in kept]
            if call.receiver is not None:
                columns.append(state.element(call.receiver))
            elif callee.owners[0][1] == "enumerate":
                columns = [join_all(columns[1:], PLAIN), *columns[:1]]
            pairs = {str(n): each for n, each in enumerate(columns)}
            return state.bag(state.container("sequence", pairs))
        if returns == "dict":
            members = [state.element(each) for each in kept]
            members += [*map(state.element, members), *call.keywords.values()]
            return state.container("dict", {ANY: join_all(members, PLAIN).blurred()})
        if "." in returns or (callee.name == "__init__" and callee.package != "builtins"):
            stream = join_all(call.picked(row.shares), PLAIN)
            is_null = any(each.constant == os.devnull for each in call.picked(row.target))
            place = "" if is_null else _PLACES.get(returns) or state.thing(stream).place
            made = self.instance(returns if "." in returns else ".".join(callee.owners[0]), place)
            for name, value in (dict(enumerate(kept)) | call.keywords if kept else {}).items():
                state.write(made.only or 0, str(name), value)
            return made
        return OPAQUE

    def _member(self, call: Call, sources: list[Value]) -> Value:
        if call.receiver is None:
            return join_all([*sources, *map(self.state.element, sources)]).blurred()
        place = self.key_of(call.receiver.only or 0, call.args[0]) if call.args else None
        exact = self.state.read(call.receiver.only or 0, place) if place else None
        if exact is not None:
            return exact.under(either(call.receiver.taint, call.args[0].taint))
        return join_all([self.state.element(call.receiver), *sources[1:]]).blurred()

    def instance(self, dotted: str, place: str = "") -> Value:
        """An object of a library's class."""
        package, name = dotted.split(".")
        callee = package, "__init__", [(package, name), *_BASES.get(package, ())]
        kind = self.state.make(Thing(kind="class", callee=callee, dotted=dotted))
        return self.state.make(Thing(kind="object", of_class=kind.only, place=place))

    def check(self, call: Call, callee: Callee) -> None:
        """Report the call if it is protected, and depends on the heal."""
        state, operation = self.state, OPERATIONS.find(callee)
        if operation is None:
            return
        row = operation.row
        keywords = [v for k, v in call.keywords.items() if k not in table.INERT_ARGUMENTS]
        values = [*call.args, *call.spread, *keywords, call.receiver or PLAIN]
        taint = either(state.control, call.chosen, state.deep(*values))
        subjects: list[Any] = []

        def argument(name: str, position: int) -> Any:
            found = call.picked(f"{name} {position}" if position >= 0 else name)
            if not found:
                is_replaced = "stdout" in state.store.get(self.modules.get("sys", 0), {})
                is_redirected = is_replaced or self.snapshot.is_stdout_a_file
                subjects.append(UNKNOWN if is_redirected and row.when == "printed" else MISSING)
            elif state.thing(found[0]).place not in ("", streams.NOWHERE):
                subjects.append(state.thing(found[0]))
            else:
                subjects.append(UNKNOWN if found[0] in call.spread else found[0].constant)
            return subjects[-1]

        def place_of(subject: Any) -> str:
            return subject.place if isinstance(subject, Thing) else streams.destination(subject)[0]

        kind = conditions.kind_of(row, argument, place_of)
        if kind is not None and taint is not None:
            is_known = not subjects or (subjects[0] is not UNKNOWN and row.when != "processes")
            is_known = is_known or self._is_path(call.picked(row.target), row)
            extras = state.held((call.receiver or PLAIN).only or 0, "extrasaction")
            if extras and extras.constant != "raise" and not extras.taint:
                is_known = False  # this `DictWriter` may leave the healed field out
            output = is_output(kind, self._reach(call, callee, operation))
            self.find(kind, operation.name, call.node, taint, call.is_sure and is_known, output)
        elif taint and row.when in ("secret", "key-file", "opens") and UNKNOWN in subjects:
            if state.deep(*call.picked("self 0 key file")):
                self.doubt(f"`{operation.name}` may read a secret")
        if kind in ("write", "process") and not any(isinstance(each, Thing) for each in subjects):
            self.may_have_made_files = True

    def _is_path(self, targets: list[Value], row: Row) -> bool:
        """Whether a call that takes a path or a stream is given a path, if not a known one."""
        kinds = [self.state.class_of(self.state.thing(each)) for each in targets]
        is_path = any(each is not None and each.package == "pathlib" for each in kinds)
        return row.when == "stream" and is_path

    def _reach(self, call: Call, callee: Callee, operation: Operation) -> Reach:
        state, row = self.state, operation.row
        target = join_all(call.picked(row.target))
        is_generic = callee.name in ("request", "stream")
        method = join_all(call.picked("0 method")).constant if is_generic else callee.name
        parts = [getattr(call.node, "func", call.node), *getattr(call.node, "args", [])[:1]]
        names = {n.id for part in parts for n in ast.walk(part) if isinstance(n, ast.Name)}
        variables = {each for each in names if state.thing(self.load(each)).kind not in CODE}
        return Reach(
            row=row,
            method=str(method),
            target=target.constant,
            target_taint=state.deep(target),
            content_taint=state.deep(*call.given(), *call.picked(row.content)),
            is_to_stream=state.thing(target).place == streams.FILE,
            is_by_heal=self.heal_site is not None,
            is_for_failed_statement=bool(variables) and variables <= self.failed_names,
            may_have_made_files=self.may_have_made_files,
            folder=self.snapshot.folder,
        )

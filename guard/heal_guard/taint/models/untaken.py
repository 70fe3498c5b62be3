"""Taint what code would have changed, where a branch on a heal decides whether it runs.

After `if healed: done = True`, `done` depends on the heal even if the arm was not taken.
"""

from __future__ import annotations

import ast
import functools
import io
import types
from typing import Any, Iterable

from heal_guard.effects import calls, classes
from heal_guard.effects.lookup import receiver_of
from heal_guard.flow.outline import Scope, Step
from heal_guard.flow.regions import Region
from heal_guard.flow.writes import Writes, writes_in, writes_of
from heal_guard.resolve import (
    MISSING,
    UNKNOWN,
    class_attribute,
    is_a,
    is_known,
    mangle,
    peek,
    peek_item,
    resolve,
    subscript_key,
)
from heal_guard.taint import budget
from heal_guard.taint.models import changes, library, storing
from heal_guard.taint.models.evaluation import Evaluation
from heal_guard.taint.models.program_calls import is_program
from heal_guard.taint.models.reading import is_hashable
from heal_guard.taint.state.attributes import holder_of
from heal_guard.taint.state.members import stored
from heal_guard.taint.values import ATOMS, CONTAINERS, Taint, Value

STORE = (0, "__setitem__")  # among the calls that a heal made: any store into a library's object
_DEEPEST_CALL = 4
# These methods of a container leave its members as they are.
_GROWING = ("append", "extend", "add", "move_to_end")


@functools.lru_cache(maxsize=1024)
def _writes(scope: Scope, start: int, end: int) -> Writes:
    return writes_of(scope.steps[start:end])


def mark_region(ev: Evaluation, scope: Scope, region: Region, taint: Taint) -> None:
    _mark(
        ev, _writes(scope, region.start, region.end), scope.steps[region.start : region.end], taint
    )


def mark_expressions(ev: Evaluation, nodes: list[Any], taint: Taint) -> None:
    if not ev.is_quiet:
        _mark(ev, writes_in(nodes), (), taint)


def _mark(ev: Evaluation, writes: Writes, steps: Iterable[Step], taint: Taint) -> None:
    state, class_name = ev.state, ev.plan.step.scope.class_name

    def lookup(name: str) -> Any:
        return ev.names[name].obj if ev.names and name in ev.names else state.read(name).obj

    if writes.members or writes.calls or writes.updated:
        _Marker(ev, taint, lookup, class_name, 0).mark(writes, steps)
    for name in (mangle(each, class_name) for each in writes.names):
        ev.spend(budget.MEMBER)
        if state.read(name).taint is None:
            state.mark(name, ev.along(taint, f"decides what `{name}` holds") or taint)


class _Marker:
    def __init__(
        self, ev: Evaluation, taint: Taint, lookup: Any, class_name: str | None, depth: int
    ) -> None:
        self._ev, self._taint, self._depth = ev, taint, depth
        self._lookup, self._class_name = lookup, class_name
        self._is_own_frame = depth == 0
        self._aliases: dict[str, list[ast.expr]] = {}
        self._loops: dict[str, ast.expr] = {}

    def mark(self, writes: Writes, steps: Iterable[Step]) -> None:
        for step in steps:
            self._ev.spend(budget.EVENT)
            node = step.node
            if step.kind == "item":
                names = (each.id for each in step.nodes if isinstance(each, ast.Name))
                self._loops.update(dict.fromkeys(names, node.iter))
                storing.advanced(self._ev, list(map(Value, self._objects(node.iter))), self._taint)
            elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
                self._aliases.setdefault(node.targets[0].id, []).append(node.value)
            elif step.kind == "define":
                self._definition(step)
        for node in writes.members:
            for owner in self._objects(node.value):
                self._member(node, owner)
            if not self._objects(node.value) and STORE not in self._ev.made_by_heal:
                self._through_accessor(node.value)
        for name in writes.updated:
            for obj in self._objects(name):
                self._changed(obj, "extend")
        for call in writes.calls:
            self._call(call)

    def _through_accessor(self, node: ast.AST) -> None:
        """In `frame.loc[0] = 1`, only the library's code would tell what is stored into."""
        while isinstance(node, (ast.Attribute, ast.Subscript)) and not self._objects(node):
            node = node.value
        for obj in self._objects(node):
            if not changes.is_plain(self._ev, obj):
                changes.change(self._ev, obj, self._taint)

    def _definition(self, step: Step) -> None:
        """A function that the code would have defined, and presumably called."""
        state = self._ev.state
        first = min(each.lineno for each in [step.node, *step.node.decorator_list])
        for scope in state.unit.outline.scopes(step.node.name, first) if self._is_own_frame else ():
            writes = _writes(scope, 0, len(scope.steps))
            inner = _Marker(self._ev, self._taint, self._lookup, scope.class_name, 0)
            inner.mark(writes, scope.steps)
            for name in writes.names:
                if scope.outer_names.get(name) == "global":
                    space = state.frame.f_globals
                    self._ev.heap.put(space, name, self._taint, space.get(name))
                elif name in scope.outer_names and name in state.unit.homes:
                    state.mark(name, self._taint)

    def _objects(self, node: ast.AST, depth: int = 0) -> list[Any]:
        """What an expression may come to, given that the code before it has not run either."""
        self._ev.spend(budget.NODE)
        if depth > 4:
            return []
        if isinstance(node, ast.Name):
            found = [self._lookup(mangle(node.id, self._class_name))]
            for source in self._aliases.get(node.id, ()):
                found += self._objects(source, depth + 1)
            if node.id in self._loops:
                inner = (
                    n
                    for n in ast.walk(self._loops[node.id])
                    if isinstance(n, (ast.Name, ast.Attribute))
                )
                found += [
                    m for n in inner for obj in self._objects(n, depth + 1) for m in _members(obj)
                ]
        elif isinstance(node, ast.Attribute):
            name = mangle(node.attr, self._class_name)
            found = [peek(each, name) for each in self._objects(node.value, depth)]
        elif isinstance(node, ast.Subscript):
            key, owners = self._key(node), self._objects(node.value, depth)
            found = [
                m for o in owners for m in (_members(o) if key is UNKNOWN else [peek_item(o, key)])
            ]
            for owner in owners:
                if hasattr(type(owner), "__missing__") and peek_item(owner, key) is UNKNOWN:
                    self._whole(owner)
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") in ("get", "setdefault"):
            found = [
                m for o in self._objects(getattr(node.func, "value"), depth) for m in _members(o)
            ]
        else:
            found = []
        self._ev.spend(budget.MEMBER * len(found))
        return [each for each in found if is_known(each) and type(each) not in ATOMS]

    def _key(self, node: ast.Subscript) -> Any:
        key = subscript_key(node)
        names = {each.id for each in ast.walk(key) if isinstance(each, ast.Name)}
        if names & (self._aliases.keys() | self._loops.keys()):
            return UNKNOWN
        if self._is_own_frame and any(self._ev.state.read(name).taint for name in names):
            return UNKNOWN
        found = resolve(key, self._lookup, self._class_name)
        return found if is_known(found) and is_hashable(found) else UNKNOWN

    def _member(self, node: Any, owner: Any) -> None:
        heap, taint = self._ev.heap, self._taint
        self._ev.spend(budget.NODE)
        if isinstance(node, ast.Attribute):
            name = mangle(node.attr, self._class_name)
            setter = peek(class_attribute(type(owner), name), "fset")
            if is_program(self._ev, setter):
                self._function(setter, [owner], {})
            heap.put(holder_of(owner, name), name, taint, peek(owner, name))
            return
        key = self._key(node)
        if is_a(owner, dict) and key is not UNKNOWN:
            if stored(owner, key) is MISSING or isinstance(node.ctx, ast.Del):
                self._ev.heap.taint_presence(owner, key, taint)
            heap.put(owner, key, taint, stored(owner, key))
        elif is_a(owner, list) and type(key) is int and isinstance(node.ctx, ast.Store):
            index = key + len(owner) * (key < 0)
            heap.put(owner, index, taint, stored(owner, index))
        elif type(owner).__name__ != "_Environ":
            self._whole(owner)

    def _call(self, call: ast.Call) -> None:
        functions = self._objects(call.func)
        for function in functions:
            self._ev.spend(budget.STEP)
            self._library_call(call, function)
        if self._depth >= _DEEPEST_CALL:
            return
        for given in [*call.args, *(each.value for each in call.keywords)]:
            for callback in self._objects(given):
                bound = [callback.__self__] if type(callback) is types.MethodType else []
                if is_program(self._ev, callback.__func__ if bound else callback):
                    self._function(callback.__func__ if bound else callback, bound, {})
        for function in functions:
            bound = [function.__self__] if type(function) is types.MethodType else []
            if is_a(function, type):
                bound, function = [UNKNOWN], class_attribute(function, "__init__")
            function = function.__func__ if type(function) is types.MethodType else function
            if is_program(self._ev, function):
                args = [next(iter(self._objects(each)), None) for each in call.args]
                args = [
                    self._plain(node) if obj is None else obj for obj, node in zip(args, call.args)
                ]
                named = {each.arg: self._plain(each.value) for each in call.keywords}
                self._function(function, bound + args, named)

    def _library_call(self, call: ast.Call, function: Any) -> None:
        inner = function.__func__ if type(function) is types.MethodType else function
        if is_a(inner, type) or is_program(self._ev, inner):
            return
        name = getattr(call.func, "attr", "")
        if (id(receiver_of(function)), name) in self._ev.made_by_heal:
            return
        row = calls.effect_of_function(function)
        keywords = {each.arg: each.value for each in call.keywords}
        for node in library.changed_by(row, getattr(call.func, "value", None), call.args, keywords):
            for obj in self._objects(node):
                if row.kind == "write" or (is_a(obj, io.IOBase) and not row.consumes):
                    changes.write(self._ev, obj, self._taint)
                elif not row.kind:
                    self._changed(obj, name)

    def _plain(self, node: ast.AST) -> Any:
        return resolve(node, self._lookup, self._class_name)

    def _function(self, function: Any, args: list[Any], named: dict[Any, Any]) -> None:
        ev, code = self._ev, function.__code__
        unit = ev.program.unit_of(code)
        if unit is None:
            return
        cells = {
            name: peek(c, "cell_contents")
            for name, c in zip(code.co_freevars, function.__closure__ or ())
        }
        known = {**cells, **dict(zip(unit.positional, args)), **named}

        def lookup(name: str) -> Any:
            return (
                known.get(name, UNKNOWN)
                if name in unit.homes
                else function.__globals__.get(name, UNKNOWN)
            )

        for scope in unit.scopes:
            writes = _writes(scope, 0, len(scope.steps))
            _Marker(ev, self._taint, lookup, scope.class_name, self._depth + 1).mark(
                writes, scope.steps
            )
            for name in writes.names:
                if scope.outer_names.get(name) == "global":
                    ev.heap.put(function.__globals__, name, self._taint, lookup(name))
                elif name in cells and not ev.heap.cell((unit.path, name), cells[name]):
                    ev.heap.fill_cell((unit.path, name), cells[name], self._taint)

    def _changed(self, obj: Any, method: str) -> None:
        if is_a(obj, CONTAINERS) and method in _GROWING and not is_a(obj, (tuple, frozenset)):
            self._ev.heap.taint_shape(obj, self._taint, len(obj))
        elif classes.is_mutable(obj):
            self._whole(obj)

    def _whole(self, obj: Any) -> None:
        if not is_a(obj, (tuple, frozenset)):
            self._ev.heap.taint_whole(obj, self._taint)


def _members(obj: Any) -> list[Any]:
    if not is_a(obj, CONTAINERS):
        return []
    return list(dict.values(obj) if is_a(obj, dict) else obj)[:256] if len(obj) <= 256 else [obj]

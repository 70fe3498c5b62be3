"""Calls that start later or elsewhere, and their results: generators, callbacks, tasks."""

from __future__ import annotations

import ast
import collections
import functools
import gc
import sys
import types
import weakref
from typing import Any, Callable

from heal_guard.effects.lookup import package_of
from heal_guard.resolve import UNKNOWN, is_known, peek
from heal_guard.taint import budget
from heal_guard.taint.state.members import Members
from heal_guard.taint.state.plan import Call, LateValues, Plan
from heal_guard.taint.state.program import Program, Way
from heal_guard.taint.values import ATOMS, CodeKey, Taint, Value, code_key, is_same

_CALLED_ONCE = frozenset(
    "submit to_thread run_in_executor call_soon call_later Thread Timer".split()
)
_CODE_OF = {
    types.GeneratorType: "gi_code",
    types.CoroutineType: "cr_code",
    types.AsyncGeneratorType: "ag_code",
}


class Deferred:
    def __init__(self, program: Program, members: Members) -> None:
        self._program = program
        self._members = members
        self._deferred: dict[CodeKey, list[Call]] = {}  # of generators and coroutines
        self._handed: dict[CodeKey, list[Call]] = {}  # library calls that were given a function
        self._cached: dict[CodeKey, list[tuple[list[Any], Value]]] = {}
        self._listeners: dict[CodeKey, list[weakref.ref[LateValues]]] = {}
        self._recent: dict[CodeKey, collections.deque[Value]] = {}
        self.sources: dict[ast.AST, Taint] = {}  # of generator expressions
        self.strays: dict[str, Taint] = {}  # by package: results kept where we cannot tell

    def clear(self) -> None:
        for kept in (self._deferred, self._handed, self._cached, self._recent):
            kept.clear()

    def holds_taint(self) -> bool:
        return bool(
            self._deferred or self._handed or self._cached or "multiprocessing" in self.strays
        )

    def defer(self, plan: Plan, key: CodeKey, call: Call) -> None:
        plan.expect(key)
        self._keep(plan, self._deferred, key, call)

    def claim(self, key: CodeKey, fits: Callable[[Call], bool], is_at_hand: bool) -> list[Call]:
        """The calls that a generator which is starting may have come from."""
        waiting = self._deferred.get(key, [])
        self._program.budget.spend(budget.NODE * len(waiting))
        found = [call for call in list(waiting) if fits(call)]
        is_exact = found and all(each.obj is not UNKNOWN for each in found[0].inputs())
        if found and (is_at_hand or is_exact):
            waiting.remove(found[0])
            if not waiting:
                self._deferred.pop(key, None)
        return [] if is_at_hand else found

    def hand(self, plan: Plan, key: CodeKey, call: Call) -> None:
        """A library's call is given this function, and may call it later or in another thread."""
        self.listen(key, plan)
        self._keep(plan, self._handed, key, call)

    def keys_in(self, call: Call) -> list[CodeKey]:
        keys = []
        for value in [*call.args, *call.keywords.values()]:
            if value.draft is not None and value.draft.kind is functools.partial:
                value = value.draft.parts["func"]
            keys.append(value.code or self.key_of(value.obj))
        return list(filter(None, keys))

    def key_of(self, obj: Any) -> CodeKey | None:
        kind = type(obj)
        if kind is functools.partial or kind is types.MethodType:
            return self.key_of(obj.func if kind is functools.partial else obj.__func__)
        attribute = "__code__" if kind is types.FunctionType else _CODE_OF.get(kind)
        code = getattr(obj, attribute) if attribute else None
        return code_key(code) if code and self._program.is_in_scope(code) else None

    def handed(self, key: CodeKey, fits: Callable[[Call], bool]) -> list[Call]:
        waiting = self._handed.get(key, [])
        self._program.budget.spend(budget.NODE * len(waiting))
        found = [call for call in list(waiting) if fits(call)]
        for call in found[:1]:
            is_once = call.name in _CALLED_ONCE or peek(call.function, "__name__") in (
                "Thread",
                "Timer",
            )
            if is_once and call.control is None and all(map(self._is_exact, call.inputs())):
                waiting.remove(call)
                if not waiting:
                    self._handed.pop(key, None)
        return found

    def _is_exact(self, value: Value) -> bool:
        if value.draft is not None:
            return all(map(self._is_exact, value.draft.members()))
        return value.obj is not UNKNOWN or not self._members.is_marked(value)

    def _keep(self, plan: Plan, kept: dict[CodeKey, list[Call]], key: CodeKey, call: Call) -> None:
        members, mark = self._members, (call.node, key)
        if call.control is None and not any(map(members.is_marked, call.inputs())):
            if kept is self._deferred or not members.any_deep(
                each for each in call.args if type(each.obj) in (list, tuple, dict)
            ):
                return
        if mark in plan.judged and plan.version:  # when it was planned before
            return
        plan.judged.add(mark)
        kept.setdefault(key, []).append(call)

    def listen(self, key: CodeKey, plan: Plan) -> None:
        """Have the plan told of what the function returns in another thread or task."""
        arrivals, listeners = plan.expect(key), self._listeners.setdefault(key, [])
        plan.waits = True
        if not any(each() is arrivals for each in listeners[-8:]):
            if len(listeners) % 64 == 63:
                listeners[:] = [each for each in listeners if each() is not None]
            listeners.append(weakref.ref(arrivals))
            if plan.is_joined_late:
                arrivals.extend(self._recent.get(key, ()))

    def stray(self, key: CodeKey, way: Way, value: Value) -> None:
        """A result that goes to a library, with none of the program's code waiting beneath it."""
        heap = self._members.heap
        heap.version += 1
        self._recent.setdefault(key, collections.deque(maxlen=32)).append(value)
        for listener in list(self._listeners.get(key, ())):
            heap.budget.spend(budget.OBJECT)
            arrivals = listener()
            if arrivals is not None:
                arrivals.append(value)
        if value.taint is None:
            return
        for future in _futures(way):
            heap.taint_whole(future, value.taint)
        for frame in way.libraries[:1]:
            package = package_of(frame.f_globals.get("__name__"))
            if package not in ("asyncio", "threading"):
                self.strays[package] = value.taint

    def stray_in(self, obj: Any) -> Taint | None:
        """A future has its own taint. Other holders of results share their package's."""
        frame = peek(obj, "gi_frame") if type(obj) is types.GeneratorType else None
        if frame is not None and frame.f_code.co_name != "as_completed":
            return self.strays.get(package_of(frame.f_globals.get("__name__")))
        is_holder = type(obj).__name__.endswith(("Result", "Iterator"))
        return self.strays.get(package_of(type(obj).__module__)) if is_holder else None

    def cache(self, key: CodeKey, given: list[Any], value: Value) -> None:
        self._cached.setdefault(key, []).append((given, value))

    def cached_for(self, key: CodeKey, call: Call) -> list[Value]:
        given = [each.obj for each in call.positional()]
        self._program.budget.spend(budget.MEMBER * len(self._cached.get(key, ())))
        return [
            value
            for args, value in self._cached.get(key, ())
            if all(is_same(a, b) or type(a) not in ATOMS for a, b in _pairs(args, given))
        ]

    def note_source(self, node: ast.AST, taint: Taint | None) -> None:
        if taint is None:
            self.sources.pop(node, None)
        else:
            self.sources[node] = taint


def _pairs(first: list[Any], second: list[Any]) -> list[tuple[Any, Any]]:
    return [(a, b) for a, b in zip(first, second) if is_known(a) and is_known(b)]


def _futures(way: Way) -> list[Any]:
    """The future that will hold the result, and those that are chained to it."""
    found = [peek(frame.f_locals.get("self"), "future") for frame in way.libraries[:4]]
    if any(frame.f_globals.get("__name__") == "asyncio.events" for frame in way.libraries):
        found.append(getattr(sys.modules["asyncio"], "current_task")())
    futures = [each for each in found if _is_future(each)]
    for future in futures:
        callbacks = [
            getattr(future, name, None) or [] for name in ("_done_callbacks", "_callbacks")
        ]
        functions = [
            each[0] if type(each) is tuple else each for group in callbacks for each in group
        ]
        cells = [cell for each in functions for cell in getattr(each, "__closure__", None) or ()]
        held = [
            *gc.get_referents(*cells),
            *(arg for each in functions for arg in getattr(each, "args", ())),
        ]
        futures += [
            each for each in held if _is_future(each) and not any(each is f for f in futures)
        ]
    return futures


def _is_future(obj: Any) -> bool:
    return hasattr(type(obj), "add_done_callback")

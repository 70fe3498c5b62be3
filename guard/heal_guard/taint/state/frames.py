"""One frame of the program: the taint of its variables, and the branches that it runs under."""

from __future__ import annotations

import ast
import inspect
from types import CodeType, FrameType
from typing import Any, Iterator, Mapping

from heal_guard.flow.outline import Outline, Scope, Step
from heal_guard.flow.regions import ANY_ERROR, Region
from heal_guard.flow.writes import writes_of
from heal_guard.resolve import UNKNOWN, mangle
from heal_guard.taint.state.heap import Heap
from heal_guard.taint.state.plan import Call, Plan
from heal_guard.taint.values import Taint, Value, code_key

LAZY = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
COMPREHENSIONS = ("<listcomp>", "<setcomp>", "<dictcomp>")

# Where a variable's taint is kept: in the frame; in the frame and, for closures, the heap's cells;
# or only in the cells, if a closure may assign it.
LOCAL, PUBLISHED, CELL = "local", "published", "cell"

_SUSPENDING = (ast.Yield, ast.YieldFrom, ast.Await)


class Unit:
    """A code object that is in scope."""

    def __init__(self, code: CodeType, outline: Outline, scopes: list[Scope]) -> None:
        self.code, self.path, self.key = code, code.co_filename, code_key(code)
        self.outline, self.scopes = outline, scopes
        self.is_function = bool(code.co_flags & inspect.CO_OPTIMIZED)
        self.is_lazy = bool(code.co_flags & LAZY)
        self.protected_as = ""  # its dotted name, if the developer protected it
        self.homes = dict.fromkeys(code.co_varnames if self.is_function else (), LOCAL)
        self.homes.update(dict.fromkeys(code.co_freevars, CELL))
        captured = set(_captured(code))
        for name in code.co_cellvars if self.is_function else ():
            is_assigned = name in outline.nonlocal_names
            self.homes[name] = CELL if is_assigned else PUBLISHED if name in captured else LOCAL
        count = code.co_argcount + code.co_kwonlyargcount
        self.positional = code.co_varnames[: code.co_argcount]
        self.named = code.co_varnames[:count]
        stars = list(code.co_varnames[count:])
        self.rest = stars.pop(0) if code.co_flags & inspect.CO_VARARGS else None
        self.more = stars.pop(0) if code.co_flags & inspect.CO_VARKEYWORDS else None
        self.parameters = [*self.named, *filter(None, [self.rest, self.more])]
        self._by_line: dict[tuple[int, bool], Step | None] = {}
        self._bound: set[str] | None = None

    def rebinds(self, name: str) -> bool:
        if self._bound is None:
            self._bound = {
                mangle(each, scope.class_name)
                for scope in self.scopes
                for each in writes_of(scope.steps).names
            }
        return name in self._bound

    def step_at(self, line: int, is_suspended: bool = False) -> Step | None:
        """The step that is making a call from this line, or that is suspended there."""
        key, kinds = (line, is_suspended), _SUSPENDING if is_suspended else ast.Call
        if key not in self._by_line:
            steps = [step for scope in self.scopes for step in scope.steps if step.kind != "item"]
            held = [step for step in steps if step.first_line <= line <= step.last_line]
            calling = [step for step in held if any(isinstance(n, kinds) for n in step.nodes)]
            self._by_line[key] = (calling or held or [None])[-1]  # type: ignore[list-item]
        return self._by_line[key]


class FrameState:
    inherited: Taint | None = None  # the control that its caller is under
    born: Taint | None = None  # the control under which a generator was made
    skipped: Taint | None = None  # what decided how many items it has yielded
    returned: Taint | None = None  # what decided which result it gives
    result: Value | None = None  # of its `return`, which a `finally` may follow
    step: Step | None = None  # that it was last seen at
    plan: Plan | None = None
    call: Call | None = None  # that started it
    outer: Plan | None = None  # that holds `call`

    def __init__(self, frame: FrameType, unit: Unit, heap: Heap) -> None:
        self.frame, self.unit, self._heap = frame, unit, heap
        self.taints: dict[str, Taint] = {}
        self.regions: dict[Region, Taint] = {}
        self.loops: dict[Step, Value] = {}  # what each `for` runs over
        self.turns: dict[Step, list[Value]] = {}  # its items to come, last first, if they are known
        self.managers: dict[Step, Taint] = {}  # of each `with` that it is in
        self.risks: dict[str, Taint] = {}  # what decided that no error of a kind left it
        self.variables: Mapping[str, Any] | None = None  # as of this event

    @property
    def control(self) -> Taint | None:
        cleans = self.step.cleans_up_from if self.regions and self.step else None
        for region, taint in self.regions.items():
            # A `finally` runs whichever way a branch in its `try` went.
            if cleans is None or not cleans[0] < region.start <= cleans[1]:
                return taint
        return self.inherited

    def enter(self, region: Region, taint: Taint) -> None:
        self.regions[region] = taint
        if region.returns:
            self.returned = self.returned or taint
        if region.raises:
            self.risks.setdefault(ANY_ERROR, taint)
        if region.yields:
            self.skipped = self.skipped or taint

    def is_tainted(self) -> bool:
        if self.taints or self.regions or self.inherited or self.skipped:
            return True
        return bool(self.managers or self.returned)

    def own(self) -> Mapping[str, Any]:
        if self.variables is None:
            frame = self.frame
            self.variables = (
                frame.f_globals if frame.f_code.co_name == "<module>" else frame.f_locals
            )
        return self.variables

    def read(self, name: str) -> Value:
        home = self.unit.homes.get(name)
        if home is not None:
            obj = self.own().get(name, UNKNOWN)
            if home is CELL:
                return Value(obj, self._heap.cell((self.unit.path, name), obj))
            return Value(obj, self.taints.get(name))
        namespace = self.frame.f_globals
        if not self.unit.is_function and name in self.own():
            namespace = self.own()  # type: ignore[assignment]
        obj = namespace.get(name, UNKNOWN)
        if obj is UNKNOWN:
            obj = self.frame.f_builtins.get(name, UNKNOWN)
        return Value(obj, self._heap.item(namespace, name, obj) if self._heap.shadows else None)

    def write(self, name: str, taint: Taint | None, old: Value, new: Any) -> None:
        """`old` is what `read` gave before the variable took `new`."""
        home = self.unit.homes.get(name)
        if home is None:
            self._heap.put(self.namespace(name), name, taint, new)
            return
        if home is not LOCAL:
            if old.taint is not None:
                self._heap.empty_cell((self.unit.path, name), old.obj)
            if taint is not None:
                self._heap.fill_cell((self.unit.path, name), new, taint)
        if taint is None or home is CELL:
            self.taints.pop(name, None)
        else:
            self.taints[name] = taint

    def mark(self, name: str, taint: Taint) -> None:
        """Taint a variable as it stands."""
        old = self.read(name)
        if old.taint is None:
            self.write(name, taint, old, old.obj)

    def namespace(self, name: str) -> Any:
        declared = any(scope.outer_names.get(name) == "global" for scope in self.unit.scopes)
        return self.frame.f_globals if self.unit.is_function or declared else self.own()


def _captured(code: CodeType) -> Iterator[str]:
    """The variables that code nested in this can read after its statement is over."""
    for constant in code.co_consts:
        if type(constant) is CodeType:
            is_brief = constant.co_name in COMPREHENSIONS
            yield from _captured(constant) if is_brief else constant.co_freevars

"""Leave alone the code that cannot touch taint, so that a long job keeps its speed.

Awake, the tracker plans every step. Once taint has stopped spreading, it rests: a name is hot if
it is tainted or leads to something that is, and a step that mentions no hot name is idle and sends
no events. Hot names only grow until the next survey. When taint comes to an object that other code
may hold, we cannot tell which names have turned hot, and wake.
"""

from __future__ import annotations

import ast
import functools
import os
import sys
from time import perf_counter
from types import FrameType, ModuleType
from typing import TYPE_CHECKING, Any, Iterator

from heal_guard.flow.outline import Step
from heal_guard.flow.regions import Region
from heal_guard.flow.writes import writes_of
from heal_guard.resolve import UNKNOWN, instance_dict, is_a, mangle, peek
from heal_guard.taint.activation import LOCAL, Activation, Unit
from heal_guard.taint.plan import Call, Plan
from heal_guard.taint.values import ATOMS, Value

if TYPE_CHECKING:
    from heal_guard.taint.tracker import Tracker

# Steps awake before a rest. The tests lower it, so that short programs rest too.
_PATIENCE = int(os.environ.get("HEAL_LSP_GUARD_PATIENCE", "200"))
_STEPS_BETWEEN_SURVEYS = 20_000
_OBJECTS_LOOKED_AT = 2000  # a name that leads to more is hot
_READ_ANYTHING = frozenset("locals globals vars eval exec getattr hasattr *".split())
_ARITHMETIC = (ast.Name, ast.BinOp, ast.UnaryOp, ast.operator, ast.unaryop, ast.expr_context)
_CONSTANTS = ("Constant", "Num", "Str", "NameConstant", "Bytes")


class Rest:
    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self.is_resting = False
        self._hot: dict[Unit, set[str]] = {}
        self._busy: set[Step] = set()
        self._watched: set[Unit] = set()  # their frames have states, so their ends matter
        self._controlled: set[Unit] = set()
        self._wanted: set[str] = set()  # functions, by name, whose starts matter
        self._always_wanted: set[str] = set()
        self._namespaces: list[Any] = []
        self._shared_names: set[str] = set()  # tainted globals, class attributes and cells
        self._settled: dict[Step, tuple[str, tuple[str, ...]]] = {}
        self._patience, self._steps = _PATIENCE, 0
        self._survey = 0
        self._rested_at = self._cost = 0.0

    def wake(self) -> None:
        if self.is_resting:
            self.is_resting = False
            was_worth_it = perf_counter() - self._rested_at > 10 * self._cost
            self._patience = _PATIENCE if was_worth_it else min(self._patience * 2, _PATIENCE * 500)
            self._tracker.host.restart_events()
            self._tracker.join_other_threads()
        self._steps = 0

    def consider(self, steps: int) -> None:
        """So many more steps have been planned."""
        tracker = self._tracker
        self._steps += steps
        is_due = self._steps >= (_STEPS_BETWEEN_SURVEYS if self.is_resting else self._patience)
        if is_due and not (
            tracker.heals or tracker.lost or tracker.handover.strays or tracker.handover.sources
        ):
            self._look_around()

    def _look_around(self) -> None:
        tracker, started = self._tracker, perf_counter()
        self._hot, self._busy, self._watched, self._controlled = {}, set(), set(), set()
        self._survey, self._steps = self._survey + 1, 0
        self._wanted = tracker.handover.names() | self._always_wanted
        self._shared_names = tracker.handover.names() | {
            str(key[1]) for key in list(tracker.heap.cells)
        }  # type: ignore[index]
        for shadow in list(tracker.heap.shadows.values()):
            if shadow.is_namespace or is_a(shadow.obj, type):
                self._shared_names.update(shadow.items)
                if shadow.whole is not None:
                    self.wake()
                    return
        self._namespaces = list(self._program_namespaces()) if tracker.heap.objects else []
        self.is_resting = False  # nothing below needs to restart events for itself
        for frame in list(tracker.running_frames()):
            unit = tracker.unit_of(frame.f_code)
            assert unit is not None
            # A frame that is not running may have been cleared, and reading it would crash 3.13.0.
            (tracker.states.get(frame) or tracker.adopt(frame, unit)).checked = self._survey
            self._look_through(frame, unit)
        for state in list(tracker.states.values()):
            self._take_stock(state)
        self.is_resting = True
        tracker.host.restart_events()
        self._rested_at = perf_counter()
        self._cost = self._rested_at - started

    def _program_namespaces(self) -> Iterator[Any]:
        host, classes = self._tracker.host, [object]
        names = set()
        for name, module in list(sys.modules.items()):
            path = instance_dict(module).get("__file__")
            if type(path) is str and host.is_in_scope(path):
                names.add(name)
                yield vars(module)
        seen = set()
        for kind in classes:
            fresh = [each for each in type.__subclasses__(kind) if id(each) not in seen]
            seen.update(map(id, fresh))
            classes += fresh
            if (
                type(kind.__dict__.get("__module__")) is str
                and kind.__dict__["__module__"] in names
            ):
                yield kind.__dict__

    def _take_stock(self, state: Activation) -> None:
        unit, plan = state.unit, state.plan
        self._watched.add(unit)
        self._hot_names(unit).update(state.taints)
        if state.inherited is not None:
            self._controlled.add(unit)
        for region in state.regions:
            self._busy.update(_steps_of(state.step, region))
        for header, source in state.loops.items():
            if self._is_live(source):
                self._busy.update(header.scope.steps[header.number : header.number + 2])
        if plan is not None:
            self._busy.add(plan.step)
            self._hot[unit].update(_bound(plan.step))
            self._wanted.update(
                call.code.co_name if call.code else call.name for call in plan.calls
            )
            if plan.risk or plan.thrown:
                self._busy.update(_handlers_of(plan.step))

    def _hot_names(self, unit: Unit) -> set[str]:
        hot = self._hot.get(unit)
        if hot is None:
            names = _names_in(unit)
            hot = self._hot[unit] = set(names & self._shared_names)
            if self._shared_names or self._tracker.heap.objects:
                hot.update(names & _READ_ANYTHING)
            spaces = self._namespaces
            own = next((each for each in spaces if each.get("__file__") == unit.path), {})
            modules = [
                vars(own[name]) for name in names & own.keys() if type(own[name]) is ModuleType
            ]
            for space in [*spaces, *modules]:
                hot.update(
                    name for name in names & space.keys() if self._leads_to_taint(space[name])
                )
        return hot

    def _look_through(self, frame: FrameType, unit: Unit) -> None:
        if self._tracker.heap.objects and unit.code.co_name != "<module>":
            for name, obj in list(frame.f_locals.items()):
                if name not in self._hot_names(unit) and self._leads_to_taint(obj):
                    self.heat(unit, name, is_needed=True)

    def _leads_to_taint(self, obj: Any) -> bool:
        heap = self._tracker.heap
        if type(obj) in ATOMS or not heap.objects:
            return False
        held = peek(obj, "__dict__") if callable(obj) and not is_a(obj, type) else None
        shadows = heap.shadows_in([obj, held] if type(held) is dict else obj, _OBJECTS_LOOKED_AT)
        return any(not each.is_namespace for each in shadows)

    def may_hold_taint(self, value: Value) -> bool:
        if value.obj is UNKNOWN:
            return self._tracker.members.deep(value) is not None
        return value.taint is not None or self._leads_to_taint(value.obj)

    def _is_live(self, value: Value) -> bool:
        return self.may_hold_taint(value) or (value.draft is not None and value.draft.is_open)

    def is_idle(self, unit: Unit, step: Step) -> bool:
        if step in self._busy or unit in self._controlled:
            return False
        return _mentioned(step).isdisjoint(self._hot_names(unit))

    def is_idle_at(self, unit: Unit, line: int) -> bool:
        return (
            all(self.is_idle(unit, s) for s in _on_line(unit, line))
            and unit.code.co_name != "<genexpr>"
        )

    def is_cold(self, unit: Unit) -> bool:
        """Whether the ends of its frames are of no interest."""
        if not self.is_resting or unit in self._watched or self._hot_names(unit):
            return False
        return not (unit.code.co_name == "<genexpr>" and self._tracker.heap.objects)

    def is_start_cold(self, unit: Unit) -> bool:
        if (
            not self.is_resting
            or unit.protected_as
            or not self._wanted.isdisjoint((unit.code.co_name, "*"))
        ):
            return False
        name = unit.code.co_name
        if name[:2] == "__" and name != "__init__":  # operators and libraries call these unseen
            return False
        return not (unit.is_lazy and unit in self._watched) and not self._may_bring_taint(unit)

    def _may_bring_taint(self, unit: Unit) -> bool:
        """A closure, a default or a suspended frame holds objects that no name of the caller's does."""
        if not self._tracker.heap.objects:
            return False
        return (
            unit.is_lazy
            or bool(set(unit.code.co_freevars) - {"__class__"})
            or _has_shared_default(unit)
        )

    def needs_frame(self, frame: FrameType, unit: Unit) -> bool:
        """For a frame that an idle step has started."""
        if self._may_bring_taint(unit):
            self._look_through(frame, unit)
        return (
            unit.code.co_name in self._tracker.handover.names()
            or unit.code.co_name in self._always_wanted
            or bool(unit.is_lazy and self._hot_names(unit))
        )

    def is_watching(self, frame: FrameType) -> bool:
        """Whether the frame is in the middle of a step that has a plan."""
        unit = self._tracker.unit_of(frame.f_code)
        return unit is not None and not self.is_idle_at(unit, frame.f_lineno or 0)

    def is_settled(self, state: Activation, step: Step) -> bool:
        """Whether the step only works taint into a number that has it, as `total += price` does."""
        known = self._settled.get(step)
        if known is None or state.plan is not None or state.regions:
            return False
        taints: Any = state.taints
        if not state.unit.is_function:
            shadow = self._tracker.heap.shadows.get(id(state.frame.f_globals))
            taints = shadow.items if shadow else ()
        if known[0] in taints:
            for name in known[1]:
                if name in taints:
                    return True
        return False

    def heat(self, unit: Unit, name: str, is_needed: bool = False) -> None:
        if self.is_resting or is_needed:
            hot = self._hot_names(unit)
            if name not in hot:
                hot.add(name)
                self._restart()

    def keep(self, unit: Unit, *steps: Step) -> None:
        if self.is_resting and not (self._busy.issuperset(steps) and unit in self._watched):
            self._busy.update(steps)
            self._watched.add(unit)
            self._restart()

    def wants(self, name: str, always: bool = False) -> None:
        if always:
            self._always_wanted.add(name)
        if self.is_resting and name not in self._wanted:
            self._wanted.add(name)
            self._restart()

    def _restart(self) -> None:
        if self.is_resting:
            self._tracker.host.restart_events()

    def on_frame(self, state: Activation) -> None:
        if not self.is_resting:
            return
        unit = state.unit
        self.keep(unit)
        for name in state.taints:
            self.heat(unit, name)
        if state.checked != self._survey:
            state.checked = self._survey
            self._look_through(state.frame, unit)
        if state.inherited is not None and unit not in self._controlled:
            self._controlled.add(unit)
            self._restart()

    def on_call(self, call: Call) -> None:
        assert call.code is not None
        if call.code.co_name not in self._wanted:
            if (
                call.control
                or call.is_cached
                or any(each.obj is UNKNOWN or self.may_hold_taint(each) for each in call.inputs())
            ):
                self.wants(call.code.co_name)

    def on_control(self, unit: Unit, step: Step, region: Region) -> None:
        if self.is_resting:
            self.keep(unit, *_steps_of(step, region))

    def on_risk(self, unit: Unit, step: Step) -> None:
        self.keep(unit, *_handlers_of(step))

    def on_loop(self, unit: Unit, header: Step, source: Value) -> None:
        if self.is_resting and self._is_live(source):
            self.keep(unit, *header.scope.steps[header.number : header.number + 2])

    def on_link(self, holder: Any, value: Value) -> None:
        """`holder` is None for a global or a cell."""
        if self._tracker.heap.objects or value.draft is not None:
            if self.may_hold_taint(value) and (
                holder is None or is_a(holder, type) or not self._leads_to_taint(holder)
            ):
                self.wake()

    def on_finished(self, state: Activation, plan: Plan) -> None:
        step, unit = plan.step, state.unit
        if self.is_resting and self._tracker.heap.objects:
            for name in _bound(step):
                if name not in self._hot_names(unit) and self._leads_to_taint(state.read(name).obj):
                    self.heat(unit, name)
        sums = _arithmetic(step) if plan.tainted and step not in self._settled else None
        if sums is not None and type(state.read(sums[0]).obj) in ATOMS:
            is_plain = all(
                unit.homes.get(name) is LOCAL for name in (sums[0], *sums[1]) if name in unit.homes
            )
            if is_plain and (sums[0] in unit.homes or unit.code.co_name == "<module>"):
                self._settled[step] = sums


@functools.lru_cache(maxsize=None)
def _mentioned(step: Step) -> frozenset[str]:
    """The names whose heat makes the step matter."""
    nodes = step.nodes
    if step.kind in ("for", "item"):
        steps = step.scope.steps
        nodes = step.header.nodes + steps[step.header.number + 1].nodes
    names = [
        getattr(node, "id", None) or getattr(node, "attr", None)
        for node in nodes
        if node not in _only_added_to(step)
    ]
    names += [node.name for node in nodes if isinstance(node, ast.alias)]
    names += _bound(step) if not isinstance(step.node, ast.AugAssign) else ()
    return frozenset(mangle(name, step.scope.class_name) for name in names if name)


@functools.lru_cache(maxsize=None)
def _only_added_to(step: Step) -> frozenset[ast.AST]:
    """Adding something clean to a total or a list changes no taint, however hot it is."""
    node = step.node
    is_sum = isinstance(node, ast.AugAssign) and isinstance(node.op, (ast.Add, ast.Sub, ast.Mult))
    return frozenset([node.target]) if is_sum and isinstance(node.target, ast.Name) else frozenset()


@functools.lru_cache(maxsize=None)
def _bound(step: Step) -> tuple[str, ...]:
    return tuple(mangle(name, step.scope.class_name) for name in writes_of([step]).names)


@functools.lru_cache(maxsize=None)
def _names_in(unit: Unit) -> frozenset[str]:
    steps = [step for scope in unit.scopes for step in scope.steps]
    return frozenset(name for step in steps for name in (*_mentioned(step), *_bound(step)))


@functools.lru_cache(maxsize=None)
def _arithmetic(step: Step) -> tuple[str, tuple[str, ...]] | None:
    node = step.node
    targets = getattr(node, "targets", None) or [getattr(node, "target", None)]
    if (
        step.kind != "simple"
        or step.attempts
        or len(targets) != 1
        or not isinstance(targets[0], ast.Name)
    ):
        return None
    if getattr(node, "value", None) is None:
        return None
    parts = list(ast.walk(node.value))
    if not all(
        isinstance(each, _ARITHMETIC) or type(each).__name__ in _CONSTANTS for each in parts
    ):
        return None
    read = [each.id for each in parts if isinstance(each, ast.Name)]
    return targets[0].id, (*read, *[targets[0].id] * isinstance(node, ast.AugAssign))


@functools.lru_cache(maxsize=None)
def _on_line(unit: Unit, line: int) -> list[Step]:
    return [s for scope in unit.scopes for s in scope.steps if s.first_line <= line <= s.last_line]


def _has_shared_default(unit: Unit) -> bool:
    arguments = [getattr(scope.node, "args", None) for scope in unit.scopes]
    defaults = [
        each for args in arguments if args for each in (*args.defaults, *args.kw_defaults) if each
    ]
    return any(type(each).__name__ not in _CONSTANTS for each in defaults)


@functools.lru_cache(maxsize=4096)
def _steps_of(step: Step | None, region: Region) -> tuple[Step, ...]:
    """With the steps on either side, at which the region is seen to be left."""
    if step is None:
        return ()
    steps, loop = step.scope.steps[max(region.start - 1, 0) : region.end + 1], step.loop
    while loop is not None:
        steps, loop = [*steps, loop], loop.loop
    return tuple(steps)


@functools.lru_cache(maxsize=4096)
def _handlers_of(step: Step) -> tuple[Step, ...]:
    return tuple(
        each
        for attempt in step.attempts
        for each in step.scope.steps[step.number : attempt.end]
        if each.handler
    )

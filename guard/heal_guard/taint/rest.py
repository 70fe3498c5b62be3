"""Leave alone the code that cannot touch taint, so that a long job keeps its speed.

Awake, the tracker plans every step. Once taint has stopped spreading, it rests: a name is hot if
it is tainted or leads to something that is, and a step that mentions no hot name is idle and sends
no events. Hot names only grow until the next survey. When taint comes to an object that other code
may hold, we cannot tell which names have turned hot, and wake.
"""

from __future__ import annotations

import gc
import os
import sys
from time import perf_counter
from types import (
    AsyncGeneratorType,
    CoroutineType,
    FrameType,
    FunctionType,
    GeneratorType,
    ModuleType,
)
from typing import TYPE_CHECKING, Any, Iterator

from heal_guard.flow.outline import Step
from heal_guard.flow.regions import Region
from heal_guard.resolve import UNKNOWN, instance_dict, is_a, peek
from heal_guard.taint import mentions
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
_COLD_STARTS_BEFORE_A_SEARCH = 300
_MOST_RELAPSES = 4
_CODE_HOLDERS = (FunctionType, GeneratorType, CoroutineType, AsyncGeneratorType)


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
        self._saturated: set[Unit] = set()  # a settled step of theirs sends no events
        self._relapses: dict[Unit, int] = {}
        self._cold_starts: dict[Unit, int] = {}  # -1 once no frame or closure of it can be hot
        self._patience, self._steps = _PATIENCE, 0
        self._survey = 0
        self._rested_at = self._cost = 0.0

    def wake(self) -> None:
        if self.is_resting:
            self.is_resting, self._cold_starts, self._saturated = False, {}, set()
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
            tracker.must_go_on or tracker.handover.strays or tracker.handover.sources
        ):
            self._look_around()

    def _look_around(self) -> None:
        tracker, started = self._tracker, perf_counter()
        self._hot, self._busy, self._watched, self._controlled = {}, set(), set(), set()
        self._survey, self._steps = self._survey + 1, 0
        self._wanted = tracker.handover.names() | self._always_wanted
        self._shared_names = tracker.handover.names() | {
            name for _, name in list(tracker.heap.cells)
        }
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
        seen: set[int] = set()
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
        self._hot_names(unit).update(state.taints)
        for call in plan.calls if plan else ():
            if not call.is_done and self._is_hot_call(call):
                self._wanted.add(call.code.co_name if call.code else call.name)
        if not (
            self._hot[unit]
            or self._tracker.holds_taint(state)
            or (plan and (plan.effects or plan.waits))
        ):
            self._tracker.states.pop(state.frame, None)
            return
        self._watched.add(unit)
        if state.inherited is not None:
            self._controlled.add(unit)
        for region in state.regions:
            self._busy.update(mentions.steps_of(state.step, region))
        for header, source in state.loops.items():
            if self._is_live(source):
                self._busy.update(header.scope.steps[header.number : header.number + 2])
        if plan is not None:
            self._hot[unit].update(mentions.bound(plan.step) if plan.effects else ())
            if plan.risk or plan.thrown:
                self._busy.update(mentions.handlers_of(plan.step))

    def _hot_names(self, unit: Unit) -> set[str]:
        hot = self._hot.get(unit)
        if hot is None:
            names = mentions.names_in(unit)
            hot = self._hot[unit] = set(names & self._shared_names)
            if self._shared_names or self._tracker.heap.objects:
                hot.update(names & _READ_ANYTHING)
            spaces = self._namespaces
            own: Any = next((each for each in spaces if each.get("__file__") == unit.path), {})
            modules = [
                vars(own[name]) for name in names & own.keys() if type(own[name]) is ModuleType
            ]
            for space in spaces:  # an addition is not plain if the program's own code makes it
                kinds = {name: type(space[name]) for name in names & space.keys()}
                hot.update(
                    n
                    for n, kind in kinds.items()
                    if kind is property or (kind is FunctionType and n in mentions.ADDING)
                )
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
        return mentions.mentioned(step).isdisjoint(self._hot_names(unit))

    def is_idle_at(self, unit: Unit, line: int) -> bool:
        return (
            all(self.is_idle(unit, s) for s in mentions.on_line(unit, line))
            and unit.code.co_name != "<genexpr>"
        )

    def is_cold(self, unit: Unit) -> bool:
        """Whether the ends of its frames are of no interest."""
        if not self.is_resting or self._hot_names(unit):
            return False
        if unit.code.co_name == "<genexpr>":  # it has a state for one item at a time
            return not self._may_bring_taint(unit)
        return unit not in self._watched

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
        """A closure, a default or a suspended frame holds objects that its caller does not."""
        count = self._cold_starts.get(unit, 0)
        if not self._tracker.heap.objects or count < 0:
            return False
        has_closure = bool(set(unit.code.co_freevars) - {"__class__"})
        if not (unit.is_lazy or has_closure or mentions.has_shared_default(unit)):
            return False
        is_due = count == _COLD_STARTS_BEFORE_A_SEARCH
        self._cold_starts[unit] = -1 if is_due and self._is_every_use_cold(unit) else count + 1
        return True

    def _is_every_use_cold(self, unit: Unit) -> bool:
        """Look through each function and each suspended frame that has this code. It is slow."""
        holders = [each for each in gc.get_referrers(unit.code) if type(each) in _CODE_HOLDERS]
        held = [
            [each.__closure__, each.__defaults__, each.__kwdefaults__]
            if type(each) is FunctionType
            else each
            for each in holders
        ]
        return sys.version_info >= (3, 12) and not any(map(self._leads_to_taint, held))

    def needs_frame(self, frame: FrameType, unit: Unit) -> bool:
        """For a frame that an idle step has started."""
        if self._may_bring_taint(unit) or unit.code.co_name[:2] == "__":
            self._look_through(frame, unit)
        return (
            unit.code.co_name in self._tracker.handover.names()
            or unit.code.co_name in self._always_wanted
            or bool(unit.is_lazy and self._hot_names(unit))
        )

    def is_watching(self, frame: FrameType) -> bool:
        """Whether the frame is in the middle of a step that has a plan."""
        state, unit = self._tracker.states.get(frame), self._tracker.unit_of(frame.f_code)
        step = state.plan.step if state and state.plan else None
        if step is not None and step.first_line <= (frame.f_lineno or 0) <= step.last_line:
            return True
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

    def saturates(self, state: Activation) -> bool:
        """Whether a settled step can do without events, until there is a relapse."""
        unit = state.unit
        if (
            not self.is_resting
            or not unit.is_function
            or self._relapses.get(unit, 0) > _MOST_RELAPSES
        ):
            return False
        if unit not in self._saturated:
            if (
                sum(each.unit is unit for each in list(self._tracker.states.values())) > 1
                or unit.is_lazy
            ):
                self._relapses[unit] = _MOST_RELAPSES + 1
                return False
            self._saturated.add(unit)
            self.wants(unit.code.co_name, always=True)
        return True

    def relapse(self, unit: Unit) -> None:
        if unit in self._saturated:
            self._saturated.discard(unit)
            self._relapses[unit] = self._relapses.get(unit, 0) + 1
            self._restart()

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
        self.relapse(unit)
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
        if call.code.co_name not in self._wanted and self._is_hot_call(call):
            self.wants(call.code.co_name)

    def _is_hot_call(self, call: Call) -> bool:
        """An argument that is not known may be what another call returns."""
        unseen = (each.obj is UNKNOWN and self._tracker.heap.objects for each in call.inputs())
        return bool(
            call.control
            or call.is_cached
            or any(unseen)
            or any(map(self.may_hold_taint, call.inputs()))
        )

    def on_control(self, unit: Unit, step: Step, region: Region) -> None:
        if self.is_resting:
            self.relapse(unit)
            self.keep(unit, *mentions.steps_of(step, region))

    def on_risk(self, unit: Unit, step: Step) -> None:
        self.keep(unit, *mentions.handlers_of(step))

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
        if (
            unit in self._saturated
            and plan.effects
            and not all(name in state.taints for name in mentions.bound(step))
        ):
            self.relapse(unit)
        if self.is_resting and self._tracker.heap.objects:
            for name in mentions.bound(step):
                if name not in self._hot_names(unit) and self._leads_to_taint(state.read(name).obj):
                    self.heat(unit, name)
        sums = mentions.arithmetic(step) if plan.tainted and step not in self._settled else None
        if sums is not None and type(state.read(sums[0]).obj) in ATOMS:
            is_plain = all(
                unit.homes.get(name) is LOCAL for name in (sums[0], *sums[1]) if name in unit.homes
            )
            if is_plain and (sums[0] in unit.homes or unit.code.co_name == "<module>"):
                self._settled[step] = sums

"""Leave alone the code that cannot touch taint, so that a long job keeps its speed.

Awake, the tracker plans every step. Once taint has stopped spreading, it rests: a name is hot if
it is tainted or leads to something that is, and a step that mentions no hot name is idle and sends
no events. Hot names only grow until the next survey, or until a heal's value has passed. When taint
comes to an object that other code may hold, we cannot tell which names have turned hot, and wake.
"""

from __future__ import annotations

import os
import sys
from _thread import _count
from time import perf_counter
from types import (
    FrameType,
    FunctionType,
    ModuleType,
)
from typing import TYPE_CHECKING, Any, Iterable, Iterator

from heal_guard.flow.outline import Step
from heal_guard.resolve import UNKNOWN, instance_dict, is_a, peek
from heal_guard.taint import loops, mentions
from heal_guard.taint.activation import LOCAL, Activation, Unit
from heal_guard.taint.calls import NEW
from heal_guard.taint.carriers import Carriers
from heal_guard.taint.plan import Call, Plan
from heal_guard.taint.values import ATOMS, Value

if TYPE_CHECKING:
    from heal_guard.taint.tracker import Tracker

# Steps awake before a rest. The tests lower it, so that short programs rest too.
PATIENCE = int(os.environ.get("HEAL_LSP_GUARD_PATIENCE", "200"))
_STEPS_BETWEEN_SURVEYS = 20_000
_READ_ANYTHING = frozenset("locals globals vars eval exec getattr hasattr *".split())
_FIRST_COOLING, _LAST_COOLING = 8, 512  # steps after a heal


class Rest:
    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self.is_resting = False
        self._hot: dict[Unit, set[str]] = {}
        self._busy: set[Step] = set()
        self.listening: set[Step] = set()  # idle, but they tell that a plan is over
        self._watched: set[Unit] = set()  # their frames have states, so their ends matter
        self._controlled: set[Unit] = set()
        self._wanted: set[str] = set()  # functions, by name, whose starts matter
        self._always_wanted: set[str] = set()
        self._namespaces: list[Any] = []
        self._shared_names: set[str] = set()  # tainted globals, class attributes and cells
        self._carriers = Carriers(self._leads_to_taint)
        self._looked_at: dict[int, tuple[Any, bool]] | None = None  # during a survey
        self._patience, self._steps = PATIENCE, 0.0
        self._survey = self.moment = 0  # the second is 0 while we are awake
        self._added: list[tuple[set[Any], Any]] = []  # to the sets above, by what may pass
        self._warmed: dict[Unit, set[str]] = {}  # the hot names among those
        self._passing: dict[str, Any] = {}  # globals that got taint lately, to their namespaces
        self.until_cooling = self._cooling = 0
        self._rested_at = self._cost = 0.0

    def wake(self) -> None:
        if self.is_resting:
            self._tracker.groove.leave()
            self.is_resting = False
            self._carriers.forget()
            was_worth_it = perf_counter() - self._rested_at > 10 * self._cost
            self._patience = PATIENCE if was_worth_it else min(self._patience * 2, PATIENCE * 500)
            self._tracker.host.restart_events(everywhere=True)
            self._tracker.join_other_threads()
        self._steps = self.until_cooling = self.moment = 0

    def on_heal(self) -> None:
        """It may call any function, and what it changes may soon be gone."""
        if self.is_resting:
            self._tracker.groove.leave()
            self.until_cooling = self._cooling = _FIRST_COOLING
            self._restart()

    def on_step_after_heal(self) -> None:
        if not self._tracker.heals:
            self.until_cooling -= 1
            if not self.until_cooling:
                self._cool()
                self._cooling *= 2
                self.until_cooling = self._cooling if self._cooling <= _LAST_COOLING else 0

    def _cool(self) -> None:
        """Take back what has been added since the survey, but for what is still needed."""
        tracker, added, warmed = self._tracker, self._added, self._warmed
        if tracker.groove.is_on:
            return
        self._added, self._warmed, self.is_resting = [], {}, False
        for held, member in added:
            held.discard(member)
        self._wanted |= tracker.handover.names() | self._always_wanted
        passing, self._passing = self._passing, {}
        for name, space in passing.items():
            if tracker.heap.item(space, name) or self._leads_to_taint(space.get(name)):
                self._share(name, space)
        for frame in list(tracker.running_frames()) if tracker.heap.objects else ():
            unit = tracker.unit_of(frame.f_code)
            if unit in warmed:
                self._look_through(frame, unit, warmed[unit])
        for state in list(tracker.states.values()):
            self._take_stock(state)
        self.is_resting = True
        if _count():
            self._restart()

    def _add(self, held: set[Any], member: Any, may_pass: bool = True) -> bool:
        """Returns whether it is new."""
        if member in held:
            return False
        held.add(member)
        if may_pass:
            self._added.append((held, member))
        return True

    def consider(self, steps: float) -> None:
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
        tracker.groove.leave()
        self._hot, self._busy, self._watched, self._controlled = {}, set(), set(), set()
        self.listening, self._added, self._warmed, self._passing = set(), [], {}, {}
        self._survey = self.moment = self._survey + 1
        self._steps = 0
        self._wanted = tracker.handover.names() | self._always_wanted
        self._shared_names = tracker.handover.names() | {
            name for _, name in list(tracker.heap.cells)
        }
        for shadow in list(tracker.heap.shadows.values()):
            if shadow.is_namespace or is_a(shadow.obj, type):
                if shadow.whole is not None:
                    self.wake()
                    return
                self._shared_names.update(shadow.items)
        self._namespaces = list(self._program_namespaces()) if tracker.heap.objects else []
        self.is_resting = False  # nothing below needs to restart events for itself
        self._looked_at, tracker.heap.searches.asker = {}, None
        for frame in list(tracker.running_frames()):
            unit = tracker.unit_of(frame.f_code)
            assert unit is not None
            # A frame that is not running may have been cleared, and reading it would crash 3.13.0.
            (tracker.states.get(frame) or tracker.adopt(frame, unit)).checked = self._survey
            self._look_through(frame, unit)
        for state in list(tracker.states.values()):
            self._take_stock(state)
        self.is_resting, self._looked_at = True, None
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
        for name in state.taints:
            self._heat(unit, name)
        for call in plan.calls if plan else ():
            if not call.is_done and self._is_hot_call(call):
                self._add(self._wanted, call.code.co_name if call.code else call.name)
                for key in self._tracker.handover.keys_in(call):
                    self._add(self._wanted, key[2])
        if not (
            self._hot_names(unit)
            or self._tracker.holds_taint(state)
            or state.shortcut
            or (plan and self._is_unfinished(plan))
        ):
            self._tracker.states.pop(state.frame, None)
            return
        busy = [step for each in state.regions for step in mentions.steps_of(state.step, each)]
        if state.inherited is not None:
            self._add(self._controlled, unit)
        for header in list(state.loops):
            if loops.is_live(self._tracker, state, header):
                busy += header.scope.steps[header.number : header.number + 2]
        if plan is not None:
            for name in mentions.bound(plan.step) if plan.effects else ():
                self._heat(unit, name)
            if plan.risk or plan.thrown:
                busy += mentions.handlers_of(plan.step)
            self.on_planned(state, plan)
        self._keep(unit, busy)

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

    def _look_through(self, frame: FrameType, unit: Unit, names: set[str] | None = None) -> None:
        if self._tracker.heap.objects and unit.code.co_name != "<module>":
            hot = self._hot_names(unit)
            for name, obj in list(frame.f_locals.items()):
                if (names is None or name in names) and name not in hot:
                    if self._leads_to_taint(obj):
                        self._heat(unit, name, may_pass=names is not None)

    def _leads_to_taint(self, obj: Any) -> bool:
        heap = self._tracker.heap
        if type(obj) in ATOMS or not heap.objects:
            return False
        held = peek(obj, "__dict__") if callable(obj) and not is_a(obj, type) else None
        if self._looked_at is not None and id(obj) in self._looked_at:
            return self._looked_at[id(obj)][1]
        parts = [obj, held] if type(held) is dict else [obj]
        leads = any(map(heap.searches.may_hold_taint, parts))
        if self._looked_at is not None:
            self._looked_at[id(obj)] = obj, leads
        return leads

    def may_hold_taint(self, value: Value) -> bool:
        if value.obj is UNKNOWN:
            return self._tracker.members.deep(value) is not None
        return value.taint is not None or self._leads_to_taint(value.obj)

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
            or self._tracker.heals
            or unit.protected_as
            or not self._wanted.isdisjoint((unit.code.co_name, "*"))
        ):
            return False
        name = unit.code.co_name
        if name[:2] == "__" and name != "__init__":  # operators and libraries call these unseen
            return False
        return not (unit.is_lazy and unit in self._watched) and not self._may_bring_taint(unit)

    def _may_bring_taint(self, unit: Unit) -> bool:
        return bool(self._tracker.heap.objects) and self._carriers.may_bring_taint(unit)

    def needs_frame(self, frame: FrameType, unit: Unit) -> bool:
        """For a frame that an idle step, or a heal, has started."""
        if self._may_bring_taint(unit) or unit.code.co_name[:2] == "__":
            self._look_through(frame, unit)
        return (
            self._tracker.thread.heal is not None
            or unit.code.co_name in self._tracker.handover.names()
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

    def heat(self, unit: Unit, name: str) -> None:
        if self.is_resting:
            self._heat(unit, name)

    def _heat(self, unit: Unit, name: str, may_pass: bool = True) -> None:
        # Only a running frame can be looked through again.
        may_pass = may_pass and not (unit.is_lazy or unit.code.co_freevars)
        if self._add(self._hot_names(unit), name, may_pass):
            self._warmed.setdefault(unit, set()).add(name)
            self._restart()

    def is_hot(self, unit: Unit, names: tuple[str, ...]) -> bool:
        return self._hot_names(unit).issuperset(names)

    def share(self, name: str, space: Any = None) -> None:
        """A global or a cell has come to lead to taint; or to have it, in this namespace."""
        is_known = name in self._shared_names and self._passing.get(name, space) is space
        if self.is_resting and not is_known:
            self._share(name, space)
            self._restart()
            if self._is_being_used(name):
                self.wake()

    def _is_being_used(self, name: str) -> bool:
        """By a statement that is under way, other than the one that stores it."""
        tracker = self._tracker
        storing = tracker.way_up(sys._getframe(1)).owner
        for frame in tracker.running_frames():
            unit = tracker.unit_of(frame.f_code)
            assert unit is not None
            for step in mentions.on_line(unit, frame.f_lineno or 0) if frame is not storing else ():
                if not mentions.mentioned(step).isdisjoint({name, *_READ_ANYTHING}):
                    return True
        return False

    def _share(self, name: str, space: Any) -> None:
        may_pass = space is not None and name not in self._passing
        if may_pass:
            self._passing[name] = space
        else:
            self._passing.pop(name, None)
            self._added = [each for each in self._added if each[1] != name]
        self._add(self._shared_names, name, may_pass)
        for unit, hot in list(self._hot.items()):
            names = mentions.names_in(unit)
            hot.update(names & _READ_ANYTHING)
            if name in names and self._add(hot, name, may_pass and not unit.is_lazy):
                self._warmed.setdefault(unit, set()).add(name)
            if name in names and unit.is_lazy:  # it may be suspended in the middle of a statement
                self._watched.add(unit)

    def keep(self, unit: Unit, *steps: Step) -> None:
        if self.is_resting and not (self._busy.issuperset(steps) and unit in self._watched):
            self._keep(unit, steps)
            self._restart()

    def _keep(self, unit: Unit, steps: Iterable[Step]) -> None:
        self._add(self._watched, unit)
        for step in steps:
            self._add(self._busy, step)

    def wants(self, name: str, always: bool = False) -> None:
        if always:
            self._always_wanted.add(name)
        if self.is_resting and self._add(self._wanted, name):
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
        if state.inherited is not None and self._add(self._controlled, unit):
            self._restart()

    def on_planned(self, state: Activation, plan: Plan) -> None:
        """Its effects must not wait while idle steps run, which may read what it stores."""
        if self._is_unfinished(plan):
            steps = mentions.followers(plan.step)
            if not self.listening.issuperset(steps):
                for step in steps:
                    self._add(self.listening, step)
                self._restart()

    def _is_unfinished(self, plan: Plan) -> bool:
        if plan.effects or plan.last or plan.waits:
            return True
        return bool(self._tracker.heap.objects and mentions.bound(plan.step))

    def on_call(self, call: Call) -> None:
        assert call.code is not None
        if call.code.co_name not in self._wanted and self._is_hot_call(call):
            self.wants(call.code.co_name)

    def _is_hot_call(self, call: Call) -> bool:
        """An argument that is not known may come from another call, which may move taint."""
        unseen = (each.obj is UNKNOWN and each is not NEW for each in call.inputs())
        return bool(
            call.control
            or call.is_cached
            or any(unseen)
            or any(map(self.may_hold_taint, call.inputs()))
        )

    def on_risk(self, unit: Unit, step: Step) -> None:
        self.keep(unit, *mentions.handlers_of(step))

    def on_loop(self, state: Activation, header: Step) -> None:
        if self.is_resting and loops.is_live(self._tracker, state, header):
            self.keep(state.unit, *header.scope.steps[header.number : header.number + 2])

    def on_link(self, holder: Any) -> None:
        """Only if the holder has taint already are all the names that lead to it hot."""
        if is_a(holder, type) or not self._tracker.heap.searches.surely_holds_taint(holder):
            self.wake()

    def may_link(self, value: Value) -> bool:
        return bool(self._tracker.heap.objects or value.draft) and self.may_hold_taint(value)

    def on_finished(self, state: Activation, plan: Plan) -> None:
        step, unit = plan.step, state.unit
        if self.is_resting and self._tracker.heap.objects:
            for name in mentions.bound(step):
                is_local = unit.homes.get(name) is LOCAL
                if name not in (self._hot_names(unit) if is_local else self._shared_names):
                    if self._leads_to_taint(state.read(name).obj):
                        self.heat(unit, name) if is_local else self.share(name)

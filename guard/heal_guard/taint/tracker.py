"""Take the program's events, and keep each frame's plan in step with it."""

from __future__ import annotations

import sys
from _thread import _local, get_ident
from types import CodeType, FrameType
from typing import TYPE_CHECKING, Any, Iterator, NamedTuple

from heal_guard.flow import regions
from heal_guard.flow.outline import Step
from heal_guard.resolve import file_of
from heal_guard.taint import budget, statements
from heal_guard.taint.activation import Activation, Unit
from heal_guard.taint.evaluation import Evaluation
from heal_guard.taint.handover import Handover
from heal_guard.taint.heap import Heap, is_orphan
from heal_guard.taint.host import Host
from heal_guard.taint.plan import Plan
from heal_guard.taint.sentry import Sentry
from heal_guard.taint.settling import Settler
from heal_guard.taint.values import ATOMS, CLEAN, Taint

if TYPE_CHECKING:
    from heal_guard.taint.heals import HealRun

_STEPS_BETWEEN_SWEEPS = 24


class Thread(_local):
    heal: HealRun | None = None


class Way(NamedTuple):
    """From a frame up to the program's nearest."""

    owner: FrameType | None
    libraries: list[FrameType]  # in between, innermost first
    is_from_heal: bool = False
    is_ours: bool = False


class Tracker:
    def __init__(self, host: Host) -> None:
        self.host, self.thread = host, Thread()
        self.sentry = Sentry(self)
        self.budget = budget.Budget()
        self.ended: Taint | None = None  # for good, so anything may depend on a heal
        self.heals = 0  # running now
        self.is_holding = False  # the program is stopped, and each of its steps is told so
        self._units: dict[int, tuple[CodeType, Unit | None]] = {}
        self._begin()

    def end(self, error: Exception, path: str, line: int) -> None:
        """The budget is spent, or the tracker has failed, while the program is at this line."""
        is_spent = isinstance(error, budget.Spent)
        why = "its budget was spent" if is_spent else f"it failed ({type(error).__name__})"
        text = f"precise tracking ended here, as {why}; from here on anything may depend on a heal"
        self.ended = self.ended or Taint(None, path, line, text)
        self.budget.left = 0  # which stops the work of other threads
        self.reset()

    def reset(self) -> None:
        for part in (self.heap, self.handover, self.states):
            part.clear()  # they refer to each other, and the program's objects should not wait
        self._begin()

    @property
    def must_go_on(self) -> bool:
        """Whether every event is needed, whatever is tainted."""
        return bool(self.heals or self.is_holding or self.heap.contexts)

    def _begin(self) -> None:
        self.heap = Heap(self.budget)
        self.members = Settler(self.heap)
        self.handover = Handover(self)
        self.states: dict[FrameType, Activation] = {}
        self._until_sweep = _STEPS_BETWEEN_SWEEPS

    def unit_of(self, code: CodeType) -> Unit | None:
        """None for a library's code, and for a comprehension's, which is part of its step."""
        entry = self._units.get(id(code))
        if entry is None:
            outline = self.host.outline(code.co_filename)
            scopes = outline.scopes(code.co_name, code.co_firstlineno) if outline else []
            unit = Unit(code, outline, scopes) if outline and scopes else None
            if unit is not None:
                unit.protected_as = self.host.protected_name(code, scopes[0])
            if len(self._units) > 50_000:  # code that is made on the fly
                self._units = {key: each for key, each in list(self._units.items()) if each[1]}
            entry = self._units[id(code)] = code, unit
        return entry[1]

    def is_in_scope(self, code: CodeType) -> bool:
        return self.host.is_in_scope(code.co_filename)

    def is_programs_class(self, kind: type) -> bool:
        return self.host.is_in_scope(file_of(kind))

    def on_step(self, frame: FrameType, unit: Unit, step: Step) -> None:
        self.budget.spend(budget.STEP)
        state = self.states.get(frame) or self.adopt(frame, unit)
        late = self._come_to_item(state, step) if step.kind == "item" else None
        self.advance(state, step)
        plan = state.plan = Plan(step)
        if late is not None:
            plan.late, plan.late_shape = late.late, late.late_shape
            plan.late_control, late = late.late_control, None
        self.heap.drop_orphans()
        self.evaluate(state)
        state.variables = None
        self._until_sweep -= 1
        if self._until_sweep <= 0:
            self.sweep()

    def _come_to_item(self, state: Activation, step: Step) -> Plan | None:
        """Returns the loop's last plan, if a generator may have given it something."""
        plan, header = state.plan, step.header
        if header not in state.loops and not (plan and plan.step is header):
            self._join_loop(state, header)
        return plan if plan is not None and plan.step.header is header else None

    def adopt(self, frame: FrameType, unit: Unit) -> Activation:
        state = self.states[frame] = Activation(frame, unit, self.heap)
        return state

    def advance(self, state: Activation, step: Step | None) -> None:
        """The frame has come to `step`, or to its end."""
        state.variables = None
        if state.plan is not None:
            self.finish(state)
        previous, state.step = state.step, step
        if step is None:
            return
        number = step.number
        for region in tuple(state.regions):
            if not region.start <= number < region.end:
                del state.regions[region]
        for header in (*state.managers, *state.loops):
            if not header.number <= number < header.end:
                state.managers.pop(header, None)
                state.loops.pop(header, None)
                state.turns.pop(header, None)
                state.cursors.pop(header, None)
        handler = step.handler
        if handler is not None and self.heap.objects:
            if previous is None or not handler.start <= previous.number < handler.end:
                self._enter_handler(state, step)

    def _enter_handler(self, state: Activation, step: Step) -> None:
        shadow = self.heap.shadows.get(id(sys.exc_info()[1]))
        if shadow is not None and shadow.shape is not None and step.handler is not None:
            region = regions.of_attempt(step, step.handler.attempt)
            ev = Evaluation(self, state, Plan(step))
            statements.control(
                ev,
                region._replace(start=min(region.start, step.number)),
                shadow.shape,
                "raises the error that is handled here",
            )

    def evaluate(self, state: Activation) -> None:
        plan = state.plan
        assert plan is not None
        state.variables, plan.is_stale, plan.is_evaluated = None, False, True
        plan.calls, plan.effects, plan.yields, plan.tainted = [], [], [], []
        ev = Evaluation(self, state, plan)
        ev.is_ahead = plan.is_joined_late or plan.is_adding_only
        version = self.heap.version  # another thread may move it on while we look
        statements.plan(ev)
        plan.version = version if plan.waits else self.heap.version

    def refresh(self, state: Activation) -> None:
        """Plan again in the middle of a step, if something has come in. Nothing planned is lost."""
        plan = state.plan
        if plan is not None and plan.is_evaluated and plan.step.kind != "item":
            if plan.is_stale or self._is_out_of_date(plan):
                self._set_aside(plan)
                done = {(call.node, call.code) for call in plan.calls if call.is_done}
                self.evaluate(state)
                for call in plan.calls:
                    call.is_done = call.is_done or (call.node, call.code) in done

    def _is_out_of_date(self, plan: Plan) -> bool:
        """Whether taint has spread, by another thread or task."""
        return plan.waits and plan.version != self.heap.version

    def _set_aside(self, plan: Plan) -> None:
        """A step may be planned once for each of a million items. Passes that saw the same plan
        the same, but for what has come in since, so the last of them stands for all."""
        if plan.effects:
            seen = [*plan.tainted]
            for call in plan.calls:
                seen += [*call.inputs(), call.result or CLEAN]
            view = tuple(
                (
                    each.obj if type(each.obj) in ATOMS else id(each.obj),
                    self.members.is_marked(each),
                )
                for each in seen
            )
            plan.earlier[view] = seen, plan.effects

    def finish(self, state: Activation) -> None:
        plan = state.plan
        assert plan is not None
        plan.is_stale = plan.is_stale or self._is_out_of_date(plan)
        for effect in plan.effects:
            effect()
        if plan.is_stale or plan.waits or plan.earlier:
            plan.effects, plan.is_adding_only = [], True
            plan.is_stale = plan.is_stale or plan.waits
            self.refresh(state)
            earlier = [each for _, effects in plan.earlier.values() for each in effects]
            for effect in [*earlier, *plan.effects]:
                effect()
        for effect in plan.last:
            effect()
        if plan.risk or plan.thrown:
            self.blame(state, plan, sys.exc_info()[1])
        state.plan = None
        plan.release()

    def blame(self, state: Activation, plan: Plan, error: BaseException | None) -> None:
        """If the step raised this error, its taint goes on with it: as its shape, why it came."""
        entry, step = error.__traceback__ if error else None, plan.step
        if entry is not None and entry.tb_frame is state.frame:
            if step.first_line <= (entry.tb_lineno or 0) <= step.last_line:
                if plan.risk is not None:
                    self.heap.taint_shape(error, plan.risk)
                taint = self.members.settle(plan.thrown, error) if plan.thrown else plan.risk
                if taint is not None:
                    self.heap.taint_whole(error, taint)

    def note_risk(self, state: Activation, step: Step, taint: Taint, error: str) -> None:
        """What follows runs only because a step did not raise, if a handler is there for it."""
        if error == "other":
            return
        attempt = regions.catching(step, [error]) if step.attempts else None
        if attempt is None:
            state.risks.setdefault(error, taint)
        else:
            ev = Evaluation(self, state, Plan(step))
            statements.control(
                ev, regions.of_attempt(step, attempt), taint, "decides whether this raises"
            )

    def end_of_loop(self, state: Activation, count: Taint) -> None:
        """A generator has ended, and a heal decided how many items it gave."""
        assert state.plan is not None
        header = state.plan.step.header
        region = statements.region_of(header)
        ev = Evaluation(self, state, Plan(header))
        statements.control(ev, region, count, "decides how often a loop runs")

    def sync(self, frame: FrameType, is_suspended: bool = False) -> Activation:
        """The state of a frame in the middle of a step, which we may not have seen begin."""
        unit = self.unit_of(frame.f_code)
        assert unit is not None
        state = self.states.get(frame) or self.adopt(frame, unit)
        state.variables, plan, line = None, state.plan, frame.f_lineno or 0
        if plan is not None and plan.step.first_line <= line <= plan.step.last_line:
            return state
        step, previous = unit.step_at(line, is_suspended), state.step
        if step is None:
            return state
        is_back = previous is not None and step.number < previous.number < step.end
        if step.kind == "for" and (is_back or step in state.loops):
            step = step.scope.steps[step.number + 1]
        self.advance(state, step)
        state.plan = Plan(step)
        if step.kind != "item" and not (step.kind == "with" and is_back):
            state.plan.is_joined_late = True
            self.evaluate(state)
        return state

    def _join_loop(self, state: Activation, header: Step) -> None:
        saved, state.plan = state.plan, Plan(header)
        state.plan.is_joined_late = True
        self.evaluate(state)
        state.plan = saved

    def running_frames(self, but_for: int | None = None) -> Iterator[FrameType]:
        for frame in all_frames(but_for):
            self.budget.spend(budget.EVENT)
            if self.is_in_scope(frame.f_code) and frame.f_code.co_name != "<genexpr>":
                if self.unit_of(frame.f_code):
                    yield frame

    def join_all(self) -> None:
        """Catch up with every statement that is in flight."""
        for frame in list(self.running_frames()):
            if frame not in self.states or self.states[frame].step is None:
                state = self.sync(frame)
                loop = state.step.loop if state.step else None
                while loop is not None:
                    if loop.kind == "item":
                        self._join_loop(state, loop.header)
                    loop = loop.loop

    def way_up(self, frame: FrameType | None) -> Way:
        libraries: list[FrameType] = []
        is_ours = False
        while frame is not None:
            self.budget.spend(budget.MEMBER)
            code = frame.f_code
            if self.unit_of(code) is not None:
                if code.co_name != "<genexpr>" or not self.is_part_of_its_step(frame):
                    return Way(frame, libraries, False, is_ours)
            elif code.co_filename == self.host.heal_file:
                return Way(None, libraries, self.thread.heal is not None, self.thread.heal is None)
            elif self.host.is_own(frame):
                is_ours = True
            elif not self.is_in_scope(code):
                libraries.append(frame)
            frame = frame.f_back
        return Way(None, libraries, False, is_ours)

    def is_part_of_its_step(self, frame: FrameType) -> bool:
        """Whether a generator expression is being run by the statement that it is written in."""
        code, outer = frame.f_code, frame.f_back
        while outer is not None and (
            self.unit_of(outer.f_code) is None or outer.f_code.co_name == "<genexpr>"
        ):
            outer = outer.f_back
        if outer is None or outer.f_code.co_filename != code.co_filename:
            return False
        unit = self.unit_of(outer.f_code)
        step = unit.step_at(outer.f_lineno or 0) if unit else None
        if step is None or step.kind == "for":
            return False  # a loop runs it between other statements
        return step.first_line <= code.co_firstlineno <= step.last_line

    def drop(self, state: Activation) -> None:
        self.states.pop(state.frame, None)
        self._until_sweep -= 1
        if self.heap.objects:  # objects that die with the frame should not wait for us
            self._until_sweep = min(
                self._until_sweep, _STEPS_BETWEEN_SWEEPS + len(self.heap.shadows)
            )
        if self._until_sweep <= -_STEPS_BETWEEN_SWEEPS:  # no step has come by to do it
            self.sweep()

    def sweep(self) -> None:
        self.budget.spend(budget.MEMBER * len(self.states))
        for state in list(self.states.values()):
            if is_orphan(state.frame, 2):  # the key and the state hold it
                self.states.pop(state.frame, None)
        self.heap.sweep()
        self._until_sweep = _STEPS_BETWEEN_SWEEPS + 2 * (len(self.states) + len(self.heap.shadows))
        if self.is_over():
            self.host.stop_events()

    def is_over(self) -> bool:
        if self.must_go_on or self.heap.shadows or self.heap.cells or self.handover.holds_taint():
            return False
        return not any(map(self.holds_taint, list(self.states.values())))

    def holds_taint(self, state: Activation) -> bool:
        values: list[Any] = [*state.loops.values(), *filter(None, [state.result])]
        plan = state.plan
        if plan is not None:
            if plan.extra or plan.risk or plan.thrown or plan.late_shape or plan.tainted:
                return True
            values += [*plan.results.values(), *plan.yields, *plan.late.get(None, ())]
            values += [each for call in plan.calls for each in call.inputs()]
        return state.is_tainted() or self.members.any_deep(values) is not None


def all_frames(but_for: int | None = None) -> Iterator[FrameType]:
    """Those of every thread's stack."""
    tops = sys._current_frames()
    # A frame that holds itself outlives its call, and keeps the program's frames alive too.
    tops[get_ident()] = sys._getframe(1)
    while tops:
        frame: FrameType | None
        thread, frame = tops.popitem()
        frame = None if thread == but_for else frame
        while frame is not None:
            yield frame
            frame = frame.f_back

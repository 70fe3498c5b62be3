"""Take a step that has run often without planning it, if it only computes and stores plain data.

A shortcut gives what a plan would. Whenever it cannot be sure of that, the step is planned.
"""

from __future__ import annotations

import ast
import sys
from types import FrameType, MethodType
from typing import TYPE_CHECKING, Any

from heal_guard.flow.outline import Step
from heal_guard.flow.writes import writes_of
from heal_guard.resolve import mangle, subscript_key
from heal_guard.taint import cursors, loops, mentions, places, statements, targets
from heal_guard.taint.activation import Activation
from heal_guard.taint.evaluation import Evaluation
from heal_guard.taint.places import Place, Unfit
from heal_guard.taint.plan import Plan
from heal_guard.taint.rest import PATIENCE
from heal_guard.taint.summary import Flow, Reader, Summary
from heal_guard.taint.targets import Target
from heal_guard.taint.values import Taint

if TYPE_CHECKING:
    from heal_guard.taint.tracker import Tracker

_PLANS_BEFORE_A_SHORTCUT = PATIENCE // 50
_MOST_UNMUTINGS = 16
_UNFIT = (Unfit, LookupError, ArithmeticError)  # the step itself may be about to raise
_WRITES = ("write", "writerow")
_JUMPS = (ast.Pass, ast.Continue, ast.Break)


class Shortcuts:
    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self.made: dict[Step, Shortcut] = {}
        self._plans: dict[Step, int] = {}
        self._summed_up: set[int] = set()  # the code of functions, by identity
        self._muted: set[Step] = set()  # their calls send no events
        self._unmutings: dict[Step, int] = {}

    def take(self, state: Activation, step: Step) -> bool:
        tracker = self._tracker
        if not (tracker.heals or tracker.lost or tracker.handover.strays or tracker.heap.contexts):
            shortcut = self.made.get(step) or self.made_for(state, step)
            if shortcut is not None:
                try:
                    shortcut.run(state)
                except _UNFIT:
                    state.risk = None
                    if self._is_due(step):  # its functions or classes may be others by now
                        self.made.pop(step, None)
                        self._plans[step] -= 1
                else:
                    tracker.groove.note(state, shortcut)
                    return True
        if step in self._muted:
            self._muted.discard(step)
            self._unmutings[step] = self._unmutings.get(step, 0) + 1
            tracker.host.restart_events()
        return False

    def _is_due(self, step: Step) -> bool:
        """Ever more rarely."""
        plans = self._plans[step] = self._plans.get(step, 0) + 1
        return plans >= _PLANS_BEFORE_A_SHORTCUT and plans & (plans - 1) == 0

    def made_for(self, state: Activation, step: Step) -> Shortcut | None:
        if step not in self.made and self._is_due(step):
            kind = {"item": _Item, "branch": _Branch}.get(step.kind, Shortcut)
            state.own()
            try:
                made = self.made[step] = kind(self._tracker, state, step)
            except _UNFIT:
                return None
            self._summed_up |= made.codes
        return self.made.get(step)

    def _in_flight(self, frame: FrameType) -> Shortcut | None:
        state = self._tracker.states.get(frame)
        shortcut = state and state.shortcut
        if shortcut and shortcut.step.first_line <= frame.f_lineno <= shortcut.step.last_line:
            return shortcut
        return None

    def is_taken(self, frame: FrameType) -> bool:
        """Whether a shortcut has allowed for the call that the frame is making."""
        return self._in_flight(frame) is not None

    def mutes_calls(self, frame: FrameType) -> bool:
        """The same, and until the step is next planned."""
        shortcut = self._in_flight(frame)
        if shortcut is None or self._unmutings.get(shortcut.step, 0) >= _MOST_UNMUTINGS:
            return False
        self._muted.add(shortcut.step)
        return True

    def covers(self, frame: FrameType) -> bool:
        """Whether a caller's shortcut has allowed for all that this frame does."""
        code, caller = id(frame.f_code), frame.f_back
        if code not in self._summed_up or caller is None:
            return False
        if caller not in self._tracker.states:
            return self.covers(caller)
        shortcut = self._in_flight(caller)
        return shortcut is not None and code in shortcut.codes


class Shortcut:
    def __init__(self, tracker: Tracker, state: Activation, step: Step) -> None:
        unit = state.unit
        if not (unit.is_function or unit.code.co_name == "<module>"):
            raise Unfit
        self._tracker, self._heap, self.step = tracker, tracker.heap, step
        self._class_name = step.scope.class_name
        self._targets: list[Target] = []
        summary = Summary(tracker, state)
        self._flow = self._sum_up(Reader(summary, unit), state, summary)
        self._reads, self._callees = list(summary.reads.items()), summary.callees
        self._passed = [each for each in summary.passed if each not in summary.reads]
        self._risks = [(reads, error) for error, reads in summary.risks.items() if reads]
        self._updated, self.codes = summary.updated, summary.codes
        self._takes_parts = all(each.takes_parts for each in self._targets)
        self._roots, self._variables_read = summary.roots, summary.variables
        self._methods = summary.methods
        # As of its last run: the reads that gave its value taint, and what else it found.
        self._reaching = 0
        self._control: Taint | None = None
        self._risk: Taint | None = None
        self._immutable = places.immutable_kinds()
        lines = range(step.first_line, step.last_line + 1)
        if self.codes and any(len(mentions.on_line(unit, line)) > 1 for line in lines):
            raise Unfit  # the line would not tell which step has made a call

    def _sum_up(self, reader: Reader, state: Activation, summary: Summary) -> Flow:
        node, step = self.step.node, self.step
        if step.kind != "simple":
            raise Unfit
        if isinstance(node, _JUMPS):
            return Flow()
        if getattr(node, "value", None) is None:
            raise Unfit
        if isinstance(node, ast.Expr):
            return self._expression(reader, state, node.value)
        if isinstance(node, ast.Return):
            self._targets = [targets.Result(self._tracker, state.unit, step)]
            return reader.flow(node.value)
        stored = getattr(node, "targets", None) or [node.target]
        flow = reader.updated(node) if isinstance(node, ast.AugAssign) else reader.flow(node.value)
        if len(stored) > 1:
            raise Unfit
        if isinstance(stored[0], (ast.Tuple, ast.List)):
            summary.risk("value", flow)
            self._targets = self._variables(state, stored[0])
        else:
            self._targets = [self._target(reader, state, stored[0])]
        return flow

    def _variables(self, state: Activation, node: Any) -> list[Target]:
        if isinstance(node, (ast.Tuple, ast.List)):
            return [target for each in node.elts for target in self._variables(state, each)]
        if not isinstance(node, ast.Name):
            raise Unfit
        name = mangle(node.id, self._class_name)
        return [targets.Variable(self._tracker, state.unit, self.step, name)]

    def _target(self, reader: Reader, state: Activation, node: Any) -> Target:
        tracker, step = self._tracker, self.step
        if isinstance(node, ast.Attribute):
            name = mangle(node.attr, self._class_name)
            return targets.Attribute(tracker, step, state, reader.place(node.value), name)
        if isinstance(node, ast.Subscript):
            owner, key = reader.place(node.value), reader.key(subscript_key(node))
            name = mangle(getattr(node.value, "id", ""), self._class_name)
            return targets.Item(tracker, state.unit, step, owner, key, name)
        return self._variables(state, node)[0]

    def _expression(self, reader: Reader, state: Activation, node: Any) -> Flow:
        tracker, step, function = self._tracker, self.step, getattr(node, "func", None)
        method = getattr(function, "attr", "")
        is_print = getattr(function, "id", "") == "print" and reader.callee(function)[1] is print
        if not (is_print or method == "append" or method in _WRITES):
            return reader.flow(node)
        named = {each.arg: each.value for each in node.keywords}
        if None in named or not (is_print or len(node.args) == 1):
            raise Unfit
        if method == "append":
            self._targets = [targets.End(tracker, state.unit, step, reader.place(node.func.value))]
            return reader.flow(node.args[0])
        if not is_print or "file" in named:
            stream = reader.place(named.pop("file") if is_print else node.func.value)
        else:
            stream = places.of_module(self._heap, vars(sys), "stdout")
        self._targets = [targets.Stream(tracker, step, state, stream, node)]
        return reader.flow(ast.List([*node.args, *named.values()], ast.Load()))

    def run(self, state: Activation) -> None:
        control = state.control if state.regions else state.inherited
        if control is not None and control is state.inherited and not state.unit.is_function:
            raise Unfit
        taint, self._control = self._taint(state) or control, control
        for target in self._targets:
            target.put(state, taint, control)
        state.shortcut = self

    def _check_callees(self, state: Activation) -> None:
        for place, is_bound, expected in self._callees:
            function, taint = place(state)
            if is_bound:
                function = function.__func__ if type(function) is MethodType else None
            if function is not expected or taint is not None:
                raise Unfit
        for place in self._passed:
            place(state)

    def _taint(self, state: Activation) -> Taint | None:
        """That of the step's value."""
        state.own()
        self._check_callees(state)
        found: dict[int, Taint] = {}
        tainted = self._reaching = 0
        for place, bit in self._reads:
            obj, taint = place(state)
            if type(obj) not in self._immutable:
                within = places.taint_in_data(self._heap, obj)
                if bit & self._updated:
                    raise Unfit
                if taint is None:
                    bit, taint = 2 * bit, within
            if taint is not None:
                found[bit] = taint
                tainted |= bit
        if not tainted:
            return None
        for reads, error in self._risks:
            if reads & tainted:
                places.note_risk(state, found[_lowest(reads & tainted)], error)
        surely, _, maybe = self._flow
        self._risk = state.risk
        reaching = self._reaching = tainted & (maybe if self._takes_parts else surely)
        if not reaching and tainted & maybe:
            raise Unfit
        return found[_lowest(reaching)] if reaching else None

    def is_marked(self, state: Activation) -> bool:
        """Whether all that the step would change has taint already."""
        self._check_callees(state)
        if self._updated:
            for place, bit in self._reads:
                if bit & self._updated and type(place(state)[0]) not in self._immutable:
                    return False
        return all(target.is_tainted(state) for target in self._targets)

    def _is_fixed(self, place: Place) -> bool:
        return self._roots.get(place, frozenset()).isdisjoint(mentions.rebound(self.step))

    def is_steady(self, state: Activation) -> bool:
        """Whether it would do as it last did, whatever the data, while nothing else moves taint."""
        changing = sum(
            3 * bit
            for place, bit in self._reads
            if place not in self._variables_read and not self._is_fixed(place)
        )
        is_tainted = bool(self._control or self._reaching & ~changing)
        if changing and (not is_tainted or any(reads & changing for reads, _ in self._risks)):
            return False
        return self.keeps_to(state, is_tainted, self._control is not None)

    def keeps_to(self, state: Activation, is_tainted: bool, is_controlled: bool) -> bool:
        """Whether it always calls the same functions, and changes no taint where it stores."""
        for place, is_bound, _ in self._callees:
            is_held = not (is_bound or place in self._variables_read)
            if not self._is_fixed(place) or (
                is_held and self._roots[place] & set(state.unit.homes)
            ):
                return False
        turn = targets.Turn(is_tainted, is_controlled, self._is_fixed)
        return all(target.is_steady(state, turn) for target in self._targets)

    def steady(self, state: Activation) -> None:
        """It is about to be taken unseen."""
        for name in self._methods:  # an object of the program's may come in the place of data
            self._tracker.rest.wants(name)
        for target in self._targets:
            target.steady(state)

    def catch_up(self, state: Activation) -> None:
        """It has been taken unseen."""
        state.risk = state.risk or self._risk


class _Branch(Shortcut):
    def _sum_up(self, reader: Reader, state: Activation, summary: Summary) -> Flow:
        step = self.step
        self._region = region = statements.region_of(step)
        self._steps = step.scope.steps[region.start : region.end]
        self._kept = mentions.steps_of(step, region)
        self._mark = targets.Decision(self._tracker, state.unit, step)
        self._targets = [self._mark]
        self._decider: Taint | None = None
        # Otherwise the members that the arms would change cannot be told from here.
        writes = writes_of(self._steps)
        used = [*writes.members, *(each.func for each in writes.calls)]
        names = {getattr(node, "id", "") for each in used for node in ast.walk(each)}
        self._is_foreseeable = names.isdisjoint(writes.names)
        return reader.flow(step.node.test)

    def run(self, state: Activation) -> None:
        taint = self._taint(state)
        self._decider = taint and self._mark.along(taint)
        if taint is not None and self._region not in state.regions:
            tracker = self._tracker
            if self._are_arms_marked(state):
                state.enter(self._region, self._mark.along(taint))
                tracker.rest.keep(state.unit, *self._kept)
            else:
                statements.control(Evaluation(tracker, state, Plan(self.step)), self._region, taint)
        state.shortcut = self

    def _are_arms_marked(self, state: Activation) -> bool:
        try:
            for step in self._steps:
                shortcut = self._tracker.shortcuts.made_for(state, step)
                if shortcut is None or not shortcut.is_marked(state):
                    return False
        except _UNFIT:
            return False
        return self._is_foreseeable

    def _arms(self, state: Activation) -> list[Shortcut]:
        """Those that the branch controls, unless it does so for good."""
        if self._decider is None or self._region.holds(self.step):
            return []
        return [self._tracker.shortcuts.made[step] for step in self._steps]

    def is_steady(self, state: Activation) -> bool:
        arms = self._arms(state)
        return super().is_steady(state) and all(each.keeps_to(state, True, True) for each in arms)

    def steady(self, state: Activation) -> None:
        super().steady(state)
        for each in self._arms(state):
            Shortcut.steady(each, state)

    def catch_up(self, state: Activation) -> None:
        super().catch_up(state)
        if self._decider is not None:
            state.regions.setdefault(self._region, self._decider)


class _Item(Shortcut):
    def _sum_up(self, reader: Reader, state: Activation, summary: Summary) -> Flow:
        target = self.step.node.target
        self._header, self._names = self.step.header, mentions.bound(self.step)
        self._targets = self._variables(state, target)
        self._depth = _depth_of(target)
        return Flow()

    def run(self, state: Activation) -> None:
        rest, header = self._tracker.rest, self._header
        control = state.control if state.regions else state.inherited
        if control and not state.unit.is_function:
            raise Unfit
        if state.cursors and cursors.is_next_clean(Evaluation(self._tracker, state, Plan(header))):
            for target in self._targets:
                target.put(state, control, control)
            return
        if loops.is_marked(self._tracker, state, header):
            raise Unfit
        if self._heap.objects:
            # The tuples of `enumerate` and its like are new. Others may have taint in them.
            draft = state.loops[header].draft
            is_made = draft is not None and len(draft.others) == 1 and not draft.parts
            is_made = is_made and draft.others[0].draft is not None  # type: ignore[union-attr]
            if self._depth > is_made and loops.is_live(self._tracker, state, header):
                raise Unfit
        for target in self._targets:
            target.put(state, control, control)
        if self._heap.objects and rest.is_resting and loops.is_live(self._tracker, state, header):
            if not (state.unit.is_function and rest.is_hot(state.unit, self._names)):
                state.plan = Plan(self.step)  # at its end, the item is looked through
                rest.on_planned(state, state.plan)

    def is_marked(self, state: Activation) -> bool:
        return False

    def is_steady(self, state: Activation) -> bool:
        """An inner loop may next run over something else, and its header would tell."""
        return not loops.is_live(self._tracker, state, self._header)


def _depth_of(target: Any) -> int:
    return 0 if isinstance(target, ast.Name) else 1 + max(map(_depth_of, target.elts), default=0)


def _lowest(bits: int) -> int:
    return bits & -bits

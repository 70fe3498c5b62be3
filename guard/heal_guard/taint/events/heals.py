"""Where taint begins: what a heal writes, what it performs, and what its ending leaves out."""

from __future__ import annotations

import ast
from types import FrameType
from typing import Any, Iterable, Sequence

from heal_guard.flow import regions
from heal_guard.flow.outline import Step
from heal_guard.resolve import MISSING, UNKNOWN, is_a
from heal_guard.taint import budget
from heal_guard.taint.evaluate import calls, statements
from heal_guard.taint.events.tracker import Tracker
from heal_guard.taint.models import changes, containers, protected, storing, untaken
from heal_guard.taint.models.evaluation import Evaluation
from heal_guard.taint.state.plan import Plan
from heal_guard.taint.values import ATOMS, CONTAINERS, Taint, Value

_CONVERSIONS = (float, int, str, bool, round, len, abs)  # on atoms, they do nothing else


class HealRun:
    """The heal's machine reports each change before it makes it. `MISSING` is a deletion."""

    def __init__(self, tracker: Tracker, frame: FrameType, step: Step, is_block_done: bool) -> None:
        self._is_block_done = is_block_done
        self._methods: set[tuple[int, str]] = set()
        self._tracker, self._step = tracker, step
        self.origin = Taint(None, frame.f_code.co_filename, step.line, "the heal runs here")
        self.plan, self._node = Plan(step), ast.Pass(lineno=step.line, col_offset=0)
        self.state = tracker.sync(frame)
        if self.state.plan is not None:
            self.state.plan.is_adding_only = True
            self.state.plan.risk = self.state.plan.thrown = None
        tracker.advance(self.state, step)
        self.state.turns.pop(step.header, None)
        tracker.join_all()
        tracker.thread.heal = self

    def attribute(self, owner: Any, name: str, value: Any) -> None:
        storing.attribute(self._next(), self._node, Value(owner), name, _value(value))

    def item(self, owner: Any, key: Any, value: Any) -> None:
        storing.item(self._next(), self._node, Value(owner), Value(key), _value(value))
        if not is_a(owner, CONTAINERS):
            self._methods.add(untaken.STORE)

    def update(self, obj: Any) -> None:
        """`obj` is on the left of `+=` or its like."""
        ev = self._next()
        if type(obj) in ATOMS or is_a(obj, (tuple, frozenset)):
            return
        protected.on_change(ev, self._node, Value(obj), [])
        if is_a(obj, list):
            containers.extend(ev, Value(obj), Value(taint=self.origin), self.origin)
        elif any(hasattr(type(obj), name) for name in ("__iadd__", "__ior__", "__isub__")):
            changes.taint_whole(ev, obj, self.origin)

    def call(self, function: Any, args: Sequence[Any], keywords: dict[str, Any]) -> None:
        ev = self._next()
        if any(function is each for each in _CONVERSIONS) and not keywords:
            if ATOMS.issuperset(map(type, args)):
                return
        call = ev.new_call(self._node, function, "", None)
        call.args = [Value(each) for each in args]
        call.keywords = {name: Value(each) for name, each in keywords.items()}
        calls.dispatch(ev, call)
        if call.receiver is not None and not is_a(call.receiver.obj, CONTAINERS):
            self._methods.add((id(call.receiver.obj), call.name))

    def _next(self) -> Evaluation:
        self._tracker.budget.spend(budget.STEP)
        self.state.variables = None
        for effect in [*self.plan.effects, *self.plan.last]:
            effect()
        self.plan.release()
        self.plan = Plan(self._step)
        ev = Evaluation(self._tracker, self.state, self.plan)
        ev.control = self.origin
        return ev

    def conclude(self, names: Iterable[str], jump: str, value: Any) -> None:
        """The heal has bound `names` and ended. `jump` is empty if the error goes on."""
        ev, state, step, origin = self._next(), self.state, self._step, self.origin
        for name in names:
            state.mark(name, Taint(None, origin.path, origin.line, f"the heal sets `{name}`"))
        header = step.header
        if jump in ("true", "false"):
            statements.control(ev, statements.region_of(step), origin)
        elif jump == "use":
            self._use(ev, Value(value, origin))
        elif jump == "raise":
            self._tracker.heap.taint_shape(value, origin)
            self._tracker.heap.taint_whole(value, origin)
        if jump in ("continue", "break", "return", "raise") or (
            jump == "next" and not self._is_block_done
        ):
            skipped = regions.skipped_by(step if jump != "next" else header, jump)
            ev.made_by_heal = self._methods if jump == "next" else ()
            untaken.mark_region(ev, step.scope, skipped, origin)
            beyond = regions.beyond(step, skipped) if jump in ("next", "continue") else None
            if beyond is not None:
                statements.control(ev, beyond, origin, "leaves out a jump")
            state.skipped = state.skipped or (
                origin if regions.has_yield(step.scope, skipped) else None
            )
        self.plan.release()
        if jump == "return":
            state.returned, state.result = origin, None

    def _use(self, ev: Evaluation, value: Value) -> None:
        state, step = self.state, self._step.header
        state.plan = self.plan
        if step.kind == "for":
            state.loops[step] = value
            statements.control(ev, statements.region_of(step), self.origin)
        elif step.kind == "with":
            state.managers[step] = self.origin
            for target in filter(None, (item.optional_vars for item in step.node.items)):
                storing.assign(ev, target, Value(UNKNOWN, self.origin))
        else:
            self.plan.yields.append(Value(UNKNOWN, self.origin))
            state.skipped = (
                self.origin if isinstance(step.node.value, ast.YieldFrom) else state.skipped
            )
        self.plan = Plan(step)


def _value(value: Any) -> Value:
    return storing.DELETED if value is MISSING else Value(value)

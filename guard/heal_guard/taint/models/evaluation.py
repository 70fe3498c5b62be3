"""One pass over a step: its context, and the means to add to its plan."""

from __future__ import annotations

import ast
from typing import Any, Callable, Container

from heal_guard.effects.lookup import owners_of
from heal_guard.resolve import UNKNOWN, mangle
from heal_guard.taint import budget
from heal_guard.taint.state.frames import FrameState
from heal_guard.taint.state.plan import Call, Effect, Plan
from heal_guard.taint.state.store import Store
from heal_guard.taint.values import CLEAN, Taint, Value

# Filled by `evaluate/`, which knows each kind of expression.
RULES: dict[type, Callable[[Evaluation, Any], Value]] = {}
# By `package.function` or `package.Class.method`, with the fewest arguments that each takes.
MODELS: dict[str, tuple[Callable[[Evaluation, Call], Value | None], int]] = {}


def rule(*names: str) -> Callable[[Any], Any]:
    """Evaluate nodes of these types, as far as this Python has them, with this function."""

    def register(function: Any) -> Any:
        RULES.update({vars(ast)[name]: function for name in names if name in vars(ast)})
        return function

    return register


class Evaluation:
    is_certain = True  # the part being evaluated will run
    repeats = False  # and may run more than once
    is_ahead = False  # a function of the program's must return before it does
    is_quiet = False  # only looking: nothing is recorded, marked or asked
    names: dict[str, Value] | None = None  # of comprehensions and `:=`
    # The methods of a library's objects that a heal has called in place of the steps that it skips.
    made_by_heal: Container[tuple[int, str]] = ()
    _grown: tuple[int, ...] = ()

    def __init__(self, store: Store, state: FrameState, plan: Plan) -> None:
        self.store = store
        self.state = state
        self.plan = plan
        self.heap = store.heap
        self.members = store.members
        self.program = store.program
        self.spend = store.budget.spend
        self.risks: dict[str, Taint] = {}  # what decides whether the step raises each kind of error
        self.control = state.control or plan.extra

    def quietly(self) -> Evaluation:
        quiet = Evaluation(self.store, self.state, Plan(self.plan.step))
        quiet.is_quiet = quiet.is_ahead = True
        quiet.names, quiet.plan.results = self.names, self.plan.results
        return quiet

    def value(self, node: Any) -> Value:
        self.spend(budget.NODE)
        evaluate = RULES.get(type(node))
        return evaluate(self, node) if evaluate else self.blend(ast.iter_child_nodes(node))

    def blend(self, nodes: Any) -> Value:
        """A new value that depends on all of these."""
        taint = self.members.any_deep([self.value(node) for node in nodes])
        return Value(taint=taint) if taint else CLEAN

    def perhaps(self, node: Any, control: Taint | None, is_certain: bool) -> Value:
        """Evaluate an operand that runs only on a condition."""
        saved = self.control, self.is_certain, self.is_ahead
        self.control, self.is_certain = self.control or control, self.is_certain and is_certain
        try:
            return self.value(node)
        finally:
            self.is_ahead = self.is_ahead if is_certain else saved[2]
            self.control, self.is_certain = saved[:2]

    def mangled(self, name: str) -> str:
        return mangle(name, self.plan.step.scope.class_name) if name[:2] == "__" else name

    def noted(self, value: Value) -> Value:
        if value.taint is not None:
            self.plan.tainted.append(value)
        return value

    def along(self, taint: Taint | None, text: str) -> Taint | None:
        """The taint, one step further on its path."""
        return taint and taint.then(self.state.unit.path, self.plan.step.line, text)

    def new_call(self, node: ast.AST, function: Any, name: str, taint: Taint | None) -> Call:
        self.spend(budget.CALL)
        call = Call(node, function, name, self.control or taint)
        call.is_certain, call.repeats = self.is_certain, self.repeats
        return call

    def modelled(self, node: ast.AST, owner: Value, method: str, *args: Value) -> Value | None:
        """For the syntax that calls a library's special method, what a model makes of it."""
        for package, kind in owners_of(type(owner.obj)):
            found = MODELS.get(f"{package}.{kind}.{method}")
            if found is not None and len(args) >= found[1]:
                call = self.new_call(node, UNKNOWN, method, None)
                call.receiver, call.args = owner, list(args)
                return found[0](self, call)
        return None

    def afterwards(self, effect: Effect) -> None:
        """Run when the step is over, with the frame's variables as they are then."""
        self.plan.effects.append(effect)

    def size_before(self, obj: Any) -> tuple[int, bool]:
        """A container's length before the step adds to it, and whether it adds more than once."""
        sizes = self.plan.sizes
        size = (
            sizes.get(id(obj), len(obj)) if self.is_ahead else sizes.setdefault(id(obj), len(obj))
        )
        is_again, self._grown = id(obj) in self._grown, (*self._grown, id(obj))
        return size, is_again

    def at_risk(self, taint: Taint | None, error: str) -> None:
        """This taint decides whether the step raises that kind of error."""
        if taint is None or self.is_quiet:
            return
        self.plan.risk = self.plan.risk or taint
        self.risks.setdefault(error, taint)

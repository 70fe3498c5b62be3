"""What one execution of a step will do."""

from __future__ import annotations

import ast
from types import CodeType
from typing import Any, Callable, Hashable, List

from heal_guard.flow.outline import Step
from heal_guard.resolve import UNKNOWN
from heal_guard.taint.values import CodeKey, Taint, Value

Effect = Callable[[], object]


class Call:
    """A call that the step makes, or that an operator or a property makes for it."""

    def __init__(self, node: ast.AST, function: Any, name: str, control: Taint | None) -> None:
        self.node, self.function, self.name = node, function, name
        self.control = control  # why it is made at all, or made on this function
        self.receiver: Value | None = None
        self.args: list[Value] = []
        self.keywords: dict[str, Value] = {}
        self.spread: list[Value] = []  # from a `*` or `**` whose members are not known
        self.mappings: list[Value] = []  # after such a `**`
        self.code: CodeType | None = None  # if the function is the program's own
        self.is_certain, self.repeats = True, False
        self.is_done = self.is_cached = self.spreads_keywords = False
        self.result: Value | None = None
        self.effects: list[Effect] = []

    def positional(self) -> list[Value]:
        return self.args if self.receiver is None else [self.receiver, *self.args]

    def inputs(self) -> list[Value]:
        return [*self.positional(), *self.keywords.values(), *self.spread]

    def argument(self, position: int, keyword: str = "") -> Value | None:
        return self.args[position] if 0 <= position < len(self.args) else self.keywords.get(keyword)

    def of(self, function: Any, args: list[Value], receiver: Value | None = None) -> Call:
        """The call that this one comes down to."""
        call = Call(self.node, function, getattr(function, "__name__", self.name), self.control)
        call.args, call.receiver = args, receiver
        call.keywords, call.spread = self.keywords, self.spread
        call.mappings = self.mappings
        call.spreads_keywords = self.spreads_keywords
        call.is_certain, call.repeats = self.is_certain, self.repeats
        return call

    @property
    def is_resolved(self) -> bool:
        return self.function is not UNKNOWN


class LateValues(List[Value]):
    """A list that can be referred to weakly, by those who would add to it from another thread."""


class Plan:
    # Most steps use few of these, so they start as the class's own.
    thrown: Value | None = None  # the error that it raises, if there is taint in it
    risk: Taint | None = None  # what decides whether it raises
    extra: Taint | None = None  # came from the program's code, by a way that was not foreseen
    late_shape: Taint | None = None  # how many items a generator gives it
    late_control: Taint | None = None  # why a generator gave it this item
    chooser: Taint | None = None  # why a `yield from` passes on the items that it does
    sent: Value | None = None  # into a generator, at its `yield`
    is_stale = False  # something came in that its effects do not yet allow for
    waits = False  # on another thread or task, whose work it cannot know yet
    is_joined_late = False  # it was running before the guard looked
    is_evaluated = False
    is_adding_only = False  # it may not have run to its end, so it clears no taint

    def __init__(self, step: Step) -> None:
        self.step = step
        self.version = 0  # of the heap, when it was evaluated
        self.calls: list[Call] = []
        self.effects: list[Effect] = []
        self.yields: list[Value] = []
        self.tainted: list[Value] = []  # every tainted reference that it read
        self.results: dict[Hashable, Value] = {}  # of the calls that are over
        self.made: dict[ast.AST, Call] = {}  # library calls that are over
        # What generators and callbacks have given it, by their code, and under None all of it.
        self.late: dict[CodeKey | None, LateValues] = {}
        self.last: list[Effect] = []  # after all the others
        # From before something came in, by what the step could see then.
        self.earlier: dict[Hashable, tuple[list[Value], list[Effect]]] = {}
        self.sizes: dict[int, int] = {}  # of the lists that it adds to
        self.judged: set[Hashable] = set()

    def release(self) -> None:
        """A plan and its effects refer to each other, and would keep objects alive."""
        self.calls, self.made, self.earlier = [], {}, {}
        self.effects = self.last = []

    def expect(self, code: CodeKey | None) -> LateValues:
        return self.late.setdefault(code, LateValues())

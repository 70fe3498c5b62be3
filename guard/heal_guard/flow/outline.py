"""Cut a module into steps: simple statements, headers, and the taking of a loop's next item."""

from __future__ import annotations

import ast
from typing import Any, Iterator, Tuple

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_FORS = (ast.For, ast.AsyncFor)
_WITHS = (ast.With, ast.AsyncWith)

# A line and a column, by which rewritten source names a step.
Key = Tuple[int, int]


def key_of(node: Any) -> Key:
    """`with a, b:` is two nested statements in one place, so it goes by its item."""
    anchor = node.items[0].context_expr if isinstance(node, _WITHS) else node
    # A lambda may begin a statement.
    return anchor.lineno, ~anchor.col_offset if isinstance(node, ast.Lambda) else anchor.col_offset


class Scope:
    """A module, class body, function, lambda or generator expression."""

    def __init__(self, node: Any, class_name: str | None, within: Scope | None = None) -> None:
        self.node, self.class_name = node, class_name
        self.steps: list[Step] = []  # in source order; a step's number is its place here
        self.outer_names: dict[str, str] = {}  # declared `global` or `nonlocal`
        self.name: str = getattr(node, "name", "<module>")
        if isinstance(node, (ast.Lambda, ast.GeneratorExp)):
            self.name = "<lambda>" if isinstance(node, ast.Lambda) else "<genexpr>"
        is_nested = within is not None and not isinstance(within.node, ast.Module)
        self.full_name: str = (
            f"{within.full_name}.{self.name}" if within and is_nested else self.name
        )
        decorators = getattr(node, "decorator_list", ())
        self.first_line: int = min(getattr(each, "lineno", 1) for each in [node, *decorators])


class Attempt:
    """A `try` or a `with suppress(...)`. Its steps are numbered from `start` to before `end`."""

    def __init__(self, kinds: list[Any], start: int) -> None:
        self.start = self.end = start
        named = [n for kind in kinds if kind for n in ast.walk(kind)]
        self.catches = {getattr(n, "attr", getattr(n, "id", "")) for n in named}
        self.catches |= {"Exception"} if None in kinds else set()


class Handler:
    def __init__(self, name: str | None, attempt: Attempt, start: int) -> None:
        self.name, self.attempt = name, attempt
        self.start = self.end = start


class Step:
    """`kind` is simple, branch, for, item, with, match, define or result."""

    def __init__(self, node: Any, kind: str, parts: list[Any], context: _Context) -> None:
        self.node, self.kind, self.parts = node, kind, parts
        self.scope, self.loop = context.scope, context.loop
        self.attempts, self.handler = context.attempts, context.handler
        self.cleans_up_from = context.cleans_up_from
        self.may_be_cut_short = context.may_be_cut_short  # and the frame go on all the same
        self.number = len(self.scope.steps)
        # Past the steps of its first block, and past those of all its blocks.
        self.body_end = self.end = self.number + 1
        self.nodes = [each for part in parts for each in ast.walk(part)]
        self.line: int = node.lineno
        self.last_line = max([self.line, *map(_last_line, self.nodes)])
        self.first_line = min([self.line, *(getattr(n, "lineno", self.line) for n in self.nodes)])
        self.scope.steps.append(self)

    @property
    def header(self) -> Step:
        """For an item, its `for`."""
        return self.scope.steps[self.number - 1] if self.kind == "item" else self


class _Context:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.loop: Step | None = None  # a `while`, or the item of a `for`
        self.attempts: tuple[Attempt, ...] = ()  # innermost first
        self.handler: Handler | None = None
        self.may_be_cut_short = False
        self.cleans_up_from: tuple[int, int] | None = (
            None  # in a `finally`: the steps that it follows
        )

    def inside(self, **changes: Any) -> _Context:
        inner = _Context(self.scope)
        vars(inner).update(vars(self), **changes)
        return inner


class Outline:
    def __init__(self, tree: ast.Module) -> None:
        self.by_key: dict[Key, Step] = {}
        self._scopes: dict[tuple[str, int], list[Scope]] = {}
        self.nonlocal_names: set[str] = set()
        self.size = 0  # in nodes
        self.module = Scope(tree, None)
        self._block(tree.body, _Context(self.module))

    def scopes(self, name: str, first_line: int) -> list[Scope]:
        """What a code object may have been compiled from: a line may hold several lambdas."""
        return [self.module] if name == "<module>" else self._scopes.get((name, first_line), [])

    def _block(self, statements: list[ast.stmt], context: _Context) -> None:
        for node in statements:
            if isinstance(node, (ast.Global, ast.Nonlocal)):
                declared = dict.fromkeys(node.names, type(node).__name__.lower())
                context.scope.outer_names.update(declared)
                self.nonlocal_names.update(node.names if isinstance(node, ast.Nonlocal) else ())
            elif hasattr(node, "handlers"):
                self._try(node, context)
            elif isinstance(node, (*FUNCTIONS, ast.ClassDef)):
                self._definition(node, context)
            elif hasattr(node, "body") or hasattr(node, "cases"):
                self._compound(node, context)
            else:
                self._step(node, "simple", [node], context)

    def _step(self, node: Any, kind: str, parts: list[Any], context: _Context) -> Step:
        step = Step(node, kind, parts, context)
        self.size += len(step.nodes)
        self.by_key[key_of(node.target if kind == "item" else node)] = step
        for inner in (each for part in parts for each in _inner_scopes(part)):
            self._expression_scope(inner, context.scope.class_name)
        return step

    def _expression_scope(self, node: Any, class_name: str | None) -> None:
        scope = self._scope(node, class_name)
        if isinstance(node, ast.Lambda):
            self._step(node, "result", [node.body], _Context(scope))
        else:
            Step(node, "result", list(ast.iter_child_nodes(node)), _Context(scope))
            for inner in (n for part in ast.iter_child_nodes(node) for n in _inner_scopes(part)):
                self._expression_scope(inner, class_name)

    def _scope(self, node: Any, class_name: str | None, within: Scope | None = None) -> Scope:
        scope = Scope(node, class_name, within)
        self._scopes.setdefault((scope.name, scope.first_line), []).append(scope)
        return scope

    def _definition(self, node: Any, context: _Context) -> None:
        class_name: str | None
        if isinstance(node, ast.ClassDef):
            parts, class_name = [*node.bases, *(each.value for each in node.keywords)], node.name
        else:
            parts = [*node.args.defaults, *filter(None, node.args.kw_defaults)]
            class_name = context.scope.class_name
        self._step(node, "define", [*node.decorator_list, *parts], context)
        self._block(node.body, _Context(self._scope(node, class_name, context.scope)))

    def _compound(self, node: Any, context: _Context) -> None:
        steps, inner = context.scope.steps, context
        if isinstance(node, _FORS):
            owners = [self._step(node, "for", [node.iter], context)]
            owners.append(self._step(node, "item", [node.target], context))
        elif isinstance(node, _WITHS):
            owners = [self._step(node, "with", list(node.items), context)]
            attempts = tuple(Attempt(kinds, len(steps)) for kinds in _suppressed(node))
            inner = context.inside(may_be_cut_short=True, attempts=attempts + context.attempts)
        elif hasattr(node, "cases"):
            cases = [part for case in node.cases for part in (case.pattern, case.guard) if part]
            owners = [self._step(node, "match", [node.subject, *cases], context)]
        else:
            owners = [self._step(node, "branch", [node.test], context)]
        if isinstance(node, (*_FORS, ast.While)):
            inner = context.inside(loop=owners[-1])
        for block in getattr(node, "cases", [node]):
            self._block(block.body, inner)
        body_end = len(steps)
        self._block(getattr(node, "orelse", []), context)
        for attempt in set(inner.attempts) - set(context.attempts):
            attempt.end = body_end
        for step in owners:
            step.body_end, step.end = body_end, len(steps)

    def _try(self, node: Any, context: _Context) -> None:
        steps = context.scope.steps
        attempt = Attempt([handler.type for handler in node.handlers], len(steps))
        cut_short = context.inside(may_be_cut_short=True)
        attempts = (attempt,) * bool(node.handlers) + context.attempts
        self._block(node.body, cut_short.inside(attempts=attempts))
        for clause in node.handlers:
            handler = Handler(clause.name, attempt, len(steps))
            self._block(clause.body, cut_short.inside(handler=handler))
            handler.end = len(steps)
        self._block(node.orelse, cut_short)
        attempt.end = len(steps)
        self._block(node.finalbody, context.inside(cleans_up_from=(attempt.start, attempt.end)))


def _suppressed(node: Any) -> Iterator[list[Any]]:
    for call in (item.context_expr for item in node.items):
        if isinstance(call, ast.Call):
            if getattr(call.func, "attr", getattr(call.func, "id", "")) == "suppress":
                yield call.args


def _inner_scopes(node: ast.AST) -> Iterator[ast.AST]:
    if isinstance(node, (ast.Lambda, ast.GeneratorExp)):
        yield node
    else:
        for child in ast.iter_child_nodes(node):
            yield from _inner_scopes(child)


def _last_line(node: ast.AST) -> int:
    return getattr(node, "end_lineno", None) or getattr(node, "lineno", 0)

"""Resume by source rewrite: any Python, at a cost in speed.

Each site becomes a loop that runs once unless a heal retries it:

    while True:
        try:
            STATEMENT
            T = True
            break
        except K.Error:
            try: T = K.pause(NUMBER)
            except K.TooDeep: T = None
            if T is None: del T; raise
            if T is K.RETRY: continue
        break
    if not T: TAKE THE ENDING
    del T

`K` is the module's `Support`, which is a constant of the code and so needs no builtins. `T` is a
hidden variable that is deleted again before the program's own code can see it. A header is
evaluated into `T` in the same way, and the compound statement then branches on `T`.

Each step also begins with `F.watching and K.at(KEY)`, the dynamic guard's event. `F` is a second
constant, the `Flag`.
"""

from __future__ import annotations

import ast
import copy
import sys
from typing import Any, Callable, NamedTuple, Sequence

from heal_guard.flow.outline import key_of
from heal_runtime.instrument import sites
from heal_runtime.instrument.constants import FLAG, LOOP_TEMP, SUPPORT
from heal_runtime.instrument.pads import static_nesting
from heal_runtime.instrument.peephole import BREAKS
from heal_runtime.instrument.sites import Block, Site, SiteIndex

# Dunder names, so that neither name mangling nor an Enum's namespace takes an interest.
TEMP = "__heal_ending__"

_BLOCK_LIMIT = 20  # CPython refuses deeper nesting of loops, `try` and `with`
_SITE_BLOCKS = 5  # what the loop above opens
_ADDED_BLOCKS = {"for": 2, "with": 2, "match": 1, "yield": 1}  # what these kinds open besides
_NO_STEPS = ("Global", "Nonlocal", "Try", "TryStar")


def rewrite(index: SiteIndex) -> None:
    """Rewrite the indexed tree in place."""
    for node in [each for each in ast.walk(index.tree) if isinstance(each, ast.Lambda)]:
        node.body = _Build(node.body).announced(node, node.body)
    _Rewriter(index).block(index.blocks_of[index.tree][0], 0, None)


class _Build:
    """Make nodes that all carry one position."""

    _LOAD, _STORE, _DEL = ast.Load(), ast.Store(), ast.Del()

    def __init__(self, node: ast.AST, temp: str = TEMP) -> None:
        self.temp = temp
        self.at: dict[str, Any] = {name: getattr(node, name) for name in node._attributes}
        # The compiler moves an attribute, and a call of it, to the line on which it ends.
        self._point = dict(self.at)
        if "end_lineno" in self.at:
            self._point.update(end_lineno=self.at["lineno"], end_col_offset=self.at["col_offset"])

    def const(self, value: Any) -> ast.expr:
        return ast.Constant(value, **self.at)

    def get(self, attribute: str | None = None) -> ast.expr:
        name = ast.Name(self.temp, self._LOAD, **self.at)
        return self.attribute(name, attribute) if attribute else name

    def target(self, attribute: str | None = None) -> ast.expr:
        if attribute:
            return ast.Attribute(self.get(), attribute, self._STORE, **self._point)
        return ast.Name(self.temp, self._STORE, **self.at)

    def set(self, value: ast.expr, attribute: str | None = None) -> ast.stmt:
        return ast.Assign([self.target(attribute)], value, **self.at)

    def drop(self) -> ast.stmt:
        return ast.Delete([ast.Name(self.temp, self._DEL, **self.at)], **self.at)

    def attribute(self, value: ast.expr, name: str) -> ast.expr:
        return ast.Attribute(value, name, self._LOAD, **self._point)

    def support(self, name: str) -> ast.expr:
        return self.attribute(self.const(SUPPORT), name)

    def watching(self) -> ast.expr:
        return self.attribute(self.const(FLAG), "watching")

    def is_false(self) -> ast.expr:
        return ast.UnaryOp(ast.Not(), self.get(), **self.at)

    def leave_with(self, value: ast.expr) -> list[ast.stmt]:
        return [self.set(value), *(self.jump(ast.Break) for _ in range(BREAKS))]

    def call(self, function: ast.expr, *arguments: ast.expr) -> ast.expr:
        return ast.Call(function, list(arguments), [], **self.at)

    def holds(self, value: object, negate: bool = False) -> ast.expr:
        operator = ast.IsNot() if negate else ast.Is()
        return ast.Compare(self.get(), [operator], [self.const(value)], **self.at)

    def is_a(self, kind: str, negate: bool = False) -> ast.expr:
        operator = ast.IsNot() if negate else ast.Is()
        return ast.Compare(self.get("__class__"), [operator], [self.support(kind)], **self.at)

    def first(self) -> ast.expr:
        index: Any = self.const(0)
        index = getattr(ast, "Index")(index) if sys.version_info < (3, 9) else index
        return ast.Subscript(self.get(), index, self._LOAD, **self.at)

    def box(self, value: ast.expr) -> ast.expr:
        return ast.List([value], self._LOAD, **self.at)

    def when(
        self, test: ast.expr, body: list[ast.stmt], orelse: list[ast.stmt] | None = None
    ) -> ast.stmt:
        return ast.If(test, body, orelse or [], **self.at)

    def forever(self, body: list[ast.stmt]) -> ast.stmt:
        return ast.While(self.const(True), body, [], **self.at)

    def attempt(self, body: list[ast.stmt], error: str, handler: list[ast.stmt]) -> ast.stmt:
        clause = ast.ExceptHandler(self.support(error), None, handler, **self.at)
        return ast.Try(body, [clause], [], [], **self.at)

    def event(self, step: ast.AST) -> ast.expr:
        told = self.call(self.support("at"), self.const(key_of(step)))
        return ast.BoolOp(ast.And(), [self.watching(), told], **self._point)

    def announce(self, step: ast.AST) -> ast.stmt:
        told = ast.Expr(self.call(self.support("at"), self.const(key_of(step))), **self.at)
        return self.when(self.watching(), [told])

    def announced(self, step: ast.AST, value: ast.expr) -> ast.expr:
        return ast.BoolOp(ast.Or(), [self.event(step), value], **self.at)

    def jump(self, kind: Callable[..., ast.stmt]) -> ast.stmt:
        return kind(**self.at)


class _Loop(NamedTuple):
    """A loop of ours round the program's statements, which their own jumps must get past."""

    temp: str  # tells how it was left
    is_for_with: bool  # or else it stands for the program's `while`


def _jump(at: ast.AST, kind: type[ast.stmt], loop: _Loop | None) -> list[ast.stmt]:
    """The program's `break` or `continue`."""
    b = _Build(at, loop.temp if loop else TEMP)
    if loop and loop.is_for_with:
        return [b.set(b.support(kind.__name__.upper())), b.jump(ast.Break)]
    return [b.set(b.const(None)), b.jump(kind)] if loop and kind is ast.Break else [b.jump(kind)]


class _Rewriter:
    def __init__(self, index: SiteIndex) -> None:
        self._index = index
        self._needs: dict[ast.AST, int] = {}

    def block(self, block: Block, depth: int, loop: _Loop | None) -> None:
        if block.parent is None:
            depth, loop = 1, None  # from 3.12 a generator's body opens a block
        depth += static_nesting(block)
        rewritten: list[ast.stmt] = []
        for position, node in enumerate(block.statements):
            site = self._index.site_of.get(node)
            added = _ADDED_BLOCKS.get(site.kind, 0) if site else 0
            needed = added + self._need(node) if added else 0
            if depth + needed + _SITE_BLOCKS > _BLOCK_LIMIT:
                site, added = None, 0  # too deep: the statements inside matter more
            own = None
            if site and site.kind in ("while", "with"):
                own = _Loop(f"{LOOP_TEMP}{depth}__", site.kind == "with")
            for child in self._index.blocks_of.get(node, ()):
                is_body = child.role == "body" and (child.loop is node or own is not None)
                inside = added if child.role != "orelse" else 0
                self.block(child, depth + inside, own if is_body else loop)
            if isinstance(node, (ast.For, ast.AsyncFor)):
                node.body.insert(0, _Build(node).announce(node.target))
            if site:
                rewritten += _SiteRewrite(site, own.temp if own else TEMP, loop).statements()
                continue
            if isinstance(node, ast.While):
                node.test = _Build(node.test).announced(node, node.test)
            elif not (sites.is_preamble(block, position) or type(node).__name__ in _NO_STEPS):
                rewritten.append(_Build(node).announce(node))
            is_jump = isinstance(node, (ast.Break, ast.Continue))
            rewritten += _jump(node, type(node), loop) if is_jump else [node]
        block.statements[:] = rewritten

    def _need(self, node: ast.AST) -> int:
        """How deep the program's own blocks go below `node`."""
        if node not in self._needs:
            self._needs[node] = max(
                (
                    static_nesting(block) + max(map(self._need, block.statements))
                    for block in self._index.blocks_of.get(node, ())
                    if block.parent is not None
                ),
                default=0,
            )
        return self._needs[node]


class _SiteRewrite:
    def __init__(self, site: Site, temp: str, loop: _Loop | None) -> None:
        self._site, self._loop = site, loop
        self._node: Any = site.node
        self._b = _Build(site.node, temp)
        self._event = self._b.announce(site.node)

    def statements(self) -> list[ast.stmt]:
        rewrite: Callable[[], list[ast.stmt]] = getattr(self, "_" + self._site.kind)
        return rewrite()

    def _statement(self) -> list[ast.stmt]:
        b = self._b
        return [self._retrying([self._node, *b.leave_with(b.const(True))]), *self._go_on()]

    def _yield(self) -> list[ast.stmt]:
        # `use()` puts its value in T, for a second copy of the statement.
        b, node = self._b, self._node
        operand, node.value.value = node.value.value, b.call(b.get("pop"))
        second = [copy.deepcopy(node), b.set(b.const(True))]
        node.value.value = operand
        first = [node, *b.leave_with(b.const(True))]
        return [self._two_steps(first, b.is_a("list"), second), *self._go_on()]

    def _if(self) -> list[ast.stmt]:
        b, node = self._b, self._node
        healed = b.when(b.holds(False, negate=True), self._dispatch(), [b.drop(), *node.orelse])
        return [self._test(), b.when(b.get(), [b.drop(), *node.body], [healed])]

    def _while(self) -> list[ast.stmt]:
        b, node = self._b, self._node
        leave = b.when(b.is_false(), [b.jump(ast.Break)])
        loop = b.forever([self._test(), leave, b.drop(), *node.body])
        return [loop, b.when(b.holds(False), [b.drop(), *node.orelse], self._finish())]

    def _for(self) -> list[ast.stmt]:
        # The outer loop only keeps the iterator on the value stack, for a retry of `next()`.
        b, node = self._b, self._node
        number, blamed = b.const(self._site.number), _Build(_blamed(node, node.iter))
        if isinstance(node, ast.AsyncFor):
            held = blamed.call(b.support("hold_async"), node.iter, number)
        else:
            held = b.call(b.support("hold"), blamed.call(b.support("iter"), node.iter), number)
        orelse, node.orelse = node.orelse, [b.set(b.const(False)), b.jump(ast.Break)]
        node.iter = _Build(node.iter).get()
        node.body[:0] = [b.set(b.const(None)), b.drop()]
        handler = [*self._pause(sites.NEXT), b.when(b.get("stays"), [b.jump(ast.Continue)])]
        running = [b.attempt([node, b.set(b.const(None))], "Error", handler), b.jump(ast.Break)]
        outer = ast.For(b.target(), b.get(), running, [], **b.at)
        return [
            self._retrying([b.set(held)]),
            b.when(b.is_a("Ending", negate=True), [outer]),
            b.when(b.holds(False), [b.drop(), *orelse], self._finish()),
        ]

    def _with(self) -> list[ast.stmt]:
        # The loop's variable holds the manager in a list until it has been entered. T takes what
        # that gives; before then it is bound only in a retry.
        b, node, t = self._b, self._node, _Build(self._node)
        item = node.items[0]
        manager, target = b.box(item.context_expr), item.optional_vars
        item.context_expr, item.optional_vars = (
            _Build(item.context_expr, b.temp).first(),
            t.target(),
        )
        bound = [ast.Assign([target], t.get(), **_Build(target).at)] if target else []
        node.body[:0] = [b.drop(), *bound, t.drop()]
        forget = [t.set(t.const(None)), t.drop()]
        again = b.attempt(
            [b.set(copy.deepcopy(manager))], "Error", self._pause(sites.START, forget)
        )
        retries = ast.Compare(b.get(), [ast.Is()], [b.support("RETRY")], **b.at)
        running = [
            b.attempt(
                [node, b.set(b.const(None)), b.jump(ast.Break)],
                "Error",
                self._pause(sites.REST, forget),
            ),
            t.set(t.support("RETRY")),
            ast.While(retries, [b.announce(node), again], [], **b.at),
        ]
        return [
            self._retrying([b.set(manager), b.jump(ast.Break)]),
            ast.While(b.get(), running, [], **b.at),
            b.when(b.holds(None), [b.drop()], [*forget, *self._dispatch()]),
        ]

    def _match(self) -> list[ast.stmt]:
        b, node = self._b, self._node
        subject, node.subject = b.box(node.subject), _Build(node.subject).call(b.get("pop"))
        for case in node.cases:
            case.body[:0] = [b.drop()]
        header = self._retrying([b.set(subject)])
        return [header, b.when(b.is_a("list"), [self._rest()]), *self._finish()]

    def _test(self) -> ast.stmt:
        b, test = self._b, self._node.test
        if_true = _Build(_blamed(self._node, test)).when(test, b.leave_with(b.const(True)))
        return self._retrying([if_true, *b.leave_with(b.const(False))])

    def _rest(self) -> ast.stmt:
        b = self._b
        return b.attempt([self._node, b.set(b.const(None))], "Error", self._pause(sites.REST))

    def _retrying(self, body: list[ast.stmt]) -> ast.stmt:
        b = self._b
        attempt = b.attempt(body, "Error", [*self._pause(sites.START), self._retry()])
        return b.forever([self._event, attempt, b.jump(ast.Break)])

    def _two_steps(
        self, first: list[ast.stmt], waiting: ast.expr, second: list[ast.stmt]
    ) -> ast.stmt:
        """Run `first`, then `second` while T is `waiting`; `use()` replaces T in either step."""
        b = self._b
        steps = [b.attempt(step, "Error", self._pause(sites.START)) for step in (first, second)]
        finish = ast.While(waiting, steps[1:], [], **b.at)
        return b.forever([self._event, steps[0], finish, self._retry(), b.jump(ast.Break)])

    def _retry(self) -> ast.stmt:
        # T stays bound during the retry: that is how the next pause knows that it failed.
        b = self._b
        retries = ast.Compare(b.get(), [ast.Is()], [b.support("RETRY")], **b.at)
        return b.when(retries, [b.jump(ast.Continue)])

    def _pause(self, phase: str, before_raising: Sequence[ast.stmt] = ()) -> list[ast.stmt]:
        b = self._b
        paused = b.call(b.support("pause"), b.const(self._site.number), b.const(phase))
        return [
            b.attempt([b.set(paused)], "TooDeep", [b.set(b.const(None))]),
            b.when(b.holds(None), [*before_raising, b.drop(), ast.Raise(None, None, **b.at)]),
        ]

    def _go_on(self) -> list[ast.stmt]:
        """T is True, or an ending, which is false."""
        *steps, drop = self._dispatch()
        return [self._b.when(self._b.is_false(), steps), drop]

    def _finish(self) -> list[ast.stmt]:
        b = self._b
        return [b.when(b.holds(None), [b.drop()], self._dispatch())]

    def _dispatch(self) -> list[ast.stmt]:
        """Take the ending in T, outside every loop of ours, and delete T."""
        b, block = self._b, self._site.block
        steps = [b.when(b.get("raises"), [ast.Raise(b.call(b.get("pop")), None, **b.at)])]
        if block.can_return:
            value = b.call(b.get("pop")) if block.returns_values else None
            steps.append(b.when(b.get("returns"), [ast.Return(value, **b.at)]))
        for name, kind, is_legal in (
            ("breaks", ast.Break, block.can_break),
            ("continues", ast.Continue, block.can_continue),
        ):
            if is_legal:
                steps.append(b.when(b.get(name), [b.drop(), *_jump(self._node, kind, self._loop)]))
        return [*steps, b.drop()]


def _blamed(statement: ast.stmt, expression: ast.expr) -> ast.AST:
    """The node that a plain traceback points at when a header rejects its expression's value."""
    return expression if sys.version_info >= (3, 13) else statement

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
import dis
import sys
from types import CodeType
from typing import Any, Callable

from heal_guard.flow.outline import key_of
from heal_runtime.instrument import sites
from heal_runtime.instrument.constants import FLAG, SUPPORT, replaced
from heal_runtime.instrument.pads import static_nesting
from heal_runtime.instrument.sites import Block, Site, SiteIndex

# Dunder names, so that neither name mangling nor an Enum's namespace takes an interest.
TEMP = "__heal_ending__"
_LOOP_TEMP = "__heal_loop_{}__"

_BLOCK_LIMIT = 20  # CPython refuses deeper nesting of loops, `try` and `with`
_SITE_BLOCKS = 5  # what the loop above opens
_ADDED_BLOCKS = {"for": 2, "with": 1, "match": 1, "yield": 1}  # what these kinds open besides
_NO_STEPS = ("Global", "Nonlocal", "Try", "TryStar")


def rewrite(index: SiteIndex) -> None:
    """Rewrite the indexed tree in place."""
    for node in [each for each in ast.walk(index.tree) if isinstance(each, ast.Lambda)]:
        node.body = _Build(node.body).announced(node, node.body)
    _Rewriter(index).block(index.blocks_of[index.tree][0], 0, None)


def with_bare_flag(code: CodeType) -> CodeType:
    """Turn `F.watching` into `F`. The compiler would have folded that test of a constant away.

    From 3.11 the attribute is as fast, and instructions are no longer all of one size.
    """
    if sys.version_info >= (3, 11) or sys.implementation.name != "cpython":
        return code
    constants = [with_bare_flag(c) if type(c) is CodeType else c for c in code.co_consts]
    raw = bytearray(code.co_code)
    argument, follows_flag = 0, False
    for at in range(0, len(raw), 2):
        name, argument = dis.opname[raw[at]], argument << 8 | raw[at + 1]
        if follows_flag:
            raw[at : at + 2] = dis.opmap["NOP"], 0
        if name != "EXTENDED_ARG":
            loaded = constants[argument] if name == "LOAD_CONST" else None
            argument, follows_flag = 0, type(loaded) is str and loaded == FLAG
    return replaced(code, co_code=bytes(raw), co_consts=tuple(constants))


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
        return [self.set(value), self.jump(ast.Break)]

    def call(self, function: ast.expr, *arguments: ast.expr) -> ast.expr:
        return ast.Call(function, list(arguments), [], **self.at)

    def holds(self, value: object, negate: bool = False) -> ast.expr:
        operator = ast.IsNot() if negate else ast.Is()
        return ast.Compare(self.get(), [operator], [self.const(value)], **self.at)

    def is_a(self, kind: str, negate: bool = False) -> ast.expr:
        operator = ast.IsNot() if negate else ast.Is()
        return ast.Compare(self.get("__class__"), [operator], [self.support(kind)], **self.at)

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


class _Rewriter:
    def __init__(self, index: SiteIndex) -> None:
        self._index = index
        self._needs: dict[ast.AST, int] = {}

    def block(self, block: Block, depth: int, loop_temp: str | None) -> None:
        """`loop_temp` names the variable that tells how the enclosing `while` was left."""
        if block.parent is None:
            depth, loop_temp = 1, None  # from 3.12 a generator's body opens a block
        depth += static_nesting(block)
        rewritten: list[ast.stmt] = []
        for position, node in enumerate(block.statements):
            site = self._index.site_of.get(node)
            added = _ADDED_BLOCKS.get(site.kind, 0) if site else 0
            needed = added + self._need(node) if added else 0
            if depth + needed + _SITE_BLOCKS > _BLOCK_LIMIT:
                site, added = None, 0  # too deep: the statements inside matter more
            own_temp = _LOOP_TEMP.format(depth) if site and site.kind == "while" else None
            for child in self._index.blocks_of.get(node, ()):
                is_body = child.role == "body" and child.loop is node
                inside = added if child.role != "orelse" else 0
                self.block(child, depth + inside, own_temp if is_body else loop_temp)
            if isinstance(node, (ast.For, ast.AsyncFor)):
                node.body.insert(0, _Build(node).announce(node.target))
            if site:
                rewritten += _SiteRewrite(site, own_temp or TEMP, loop_temp).statements()
                continue
            if isinstance(node, ast.While):
                node.test = _Build(node.test).announced(node, node.test)
            elif not (sites.is_preamble(block, position) or type(node).__name__ in _NO_STEPS):
                rewritten.append(_Build(node).announce(node))
            rewritten += _leave_loop(node, loop_temp) if isinstance(node, ast.Break) else [node]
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


def _leave_loop(at: ast.AST, loop_temp: str | None) -> list[ast.stmt]:
    build = _Build(at, loop_temp or TEMP)
    leave = build.jump(ast.Break)
    return [build.set(build.const(None)), leave] if loop_temp else [leave]


class _SiteRewrite:
    def __init__(self, site: Site, temp: str, loop_temp: str | None) -> None:
        self._site, self._loop_temp = site, loop_temp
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
        # `__enter__` is called apart from the `with`, so that a retry does not enclose the body.
        b, node = self._b, self._node
        item, is_async = node.items[0], isinstance(node, ast.AsyncWith)
        blamed = _Build(_blamed(node, item.context_expr))
        prepared = blamed.call(b.support("prepare"), item.context_expr, b.const(is_async))
        entered = blamed.call(b.get("enter"))
        if is_async:
            entered = ast.Await(entered, **blamed.at)
        enter = [b.set(entered, "value"), b.set(b.const(False), "waiting")]
        item.context_expr = _Build(item.context_expr).get()
        node.body[:0] = [b.drop()]
        return [
            self._two_steps([b.set(prepared)], b.get("waiting"), enter),
            b.when(b.is_a("Ending", negate=True), [self._rest()]),
            *self._finish(),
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

    def _pause(self, phase: str) -> list[ast.stmt]:
        b = self._b
        paused = b.call(b.support("pause"), b.const(self._site.number), b.const(phase))
        return [
            b.attempt([b.set(paused)], "TooDeep", [b.set(b.const(None))]),
            b.when(b.holds(None), [b.drop(), ast.Raise(None, None, **b.at)]),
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
        if block.can_break:
            leave = _leave_loop(self._node, self._loop_temp)
            steps.append(b.when(b.get("breaks"), [b.drop(), *leave]))
        if block.can_continue:
            steps.append(b.when(b.get("continues"), [b.drop(), b.jump(ast.Continue)]))
        return [*steps, b.drop()]


def _blamed(statement: ast.stmt, expression: ast.expr) -> ast.AST:
    """The node that a plain traceback points at when a header rejects its expression's value."""
    return expression if sys.version_info >= (3, 13) else statement

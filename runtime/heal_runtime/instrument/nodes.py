"""The pieces of syntax that `rewrite` puts round the program's statements."""

from __future__ import annotations

import ast
import sys
from typing import Any, Callable

from heal_guard.flow.outline import key_of
from heal_runtime.instrument.constants import FLAG, SUPPORT, TEMP
from heal_runtime.instrument.peephole import BREAKS


class Build:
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

    def leave_with(self, value: bool) -> list[ast.stmt]:
        return [self.set(self.const(value)), *(self.jump(ast.Break) for _ in range(BREAKS))]

    def bind_afresh(self, value: bool) -> list[ast.stmt]:
        """The second store tells `peephole` that the variable was unbound, and gives it room."""
        return [self.set(self.const(value)), self.set(self.const(value))]

    def call(self, function: ast.expr, *arguments: ast.expr) -> ast.expr:
        return ast.Call(function, list(arguments), [], **self.at)

    def holds(self, value: object, negate: bool = False) -> ast.expr:
        operator = ast.IsNot() if negate else ast.Is()
        return ast.Compare(self.get(), [operator], [self.const(value)], **self.at)

    def retries(self) -> ast.expr:
        return ast.Compare(self.get(), [ast.Is()], [self.support("RETRY")], **self.at)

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

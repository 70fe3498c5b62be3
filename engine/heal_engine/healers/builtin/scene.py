"""The failed statement as the built-in rules see it, and a way to try a repair on it."""

import ast
import copy
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from heal_engine.heal import Mark
from heal_engine.healers import Turn
from heal_engine.messages import Reply, Value
from heal_guard import healcore

Node = TypeVar("Node", bound=ast.AST)

_MOST_PROBES = 200
_OPAQUE = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp, ast.Lambda)


@dataclass(frozen=True)
class Repair:
    """Use `replacement`, Python source, in the place of `node`."""

    node: ast.expr
    replacement: str
    reason: str
    mark: Mark = "derived"
    # Must hold for the repair to lose nothing. It stays in the heal, which may meet other values.
    provided: str | None = None
    # Whether the operand itself is wrong, so that later statements should see the repair too.
    lasting: bool = True
    imports: str | None = None


class Scene:
    def __init__(self, turn: Turn, statement: ast.stmt, expression: ast.expr) -> None:
        self.crash, self.statement, self.expression = turn.crash, statement, expression
        self._paused = turn.paused
        self._probes: dict[str, Reply] = {}

    @classmethod
    def of(cls, turn: Turn) -> "Scene | None":
        described = turn.crash.statement
        text = described.text.removeprefix("el") if described.kind == "if" else described.text
        if described.phase != "start" or "<redacted>" in text:
            return None
        try:
            statement = ast.parse(text + (" pass" if text.endswith(":") else "")).body[0]
        except (SyntaxError, ValueError, IndexError):
            return None
        expression = _main_expression(statement)
        return cls(turn, statement, expression) if expression else None

    def probe(self, expression: str | ast.expr) -> Reply:
        source = expression if isinstance(expression, str) else ast.unparse(expression)
        if source not in self._probes:
            exhausted = len(self._probes) >= _MOST_PROBES
            self._probes[source] = (
                Reply(status="refused") if exhausted else self._paused.inspect(source)
            )
        return self._probes[source]

    def value(self, expression: str | ast.expr) -> Value | None:
        return self.probe(expression).value

    def holds(self, condition: str) -> bool:
        value = self.value(f"bool({condition})")
        return value is not None and value.text == "True"

    @cached_property
    def culprit(self) -> ast.expr | None:
        """The smallest part of the statement that raises this error when evaluated alone."""
        return self._find(self.expression)

    def _find(self, node: ast.expr) -> ast.expr | None:
        reply = self.probe(node)
        if reply.status == "ok":
            return None
        inner = (self._find(part) for part in ([] if isinstance(node, _OPAQUE) else parts_of(node)))
        return next(filter(None, inner), node if self._is_this_error(reply) else None)

    def _is_this_error(self, reply: Reply) -> bool:
        if reply.status != "failed":
            return False
        # `a += b` is probed as `a + b`, and the message names the operator.
        said = reply.reason.partition(" raised ")[2].replace("=:", ":")
        is_name = "NameError" in self.crash.error_types and said.startswith("NameError")
        return is_name or said.removesuffix(": ") == self.crash.headline.replace("=:", ":")

    def heal_for(self, repair: Repair) -> str | None:
        """The heal that makes this repair, unless trying it shows that it does not work."""
        if repair.provided and not self.holds(repair.provided):
            return None
        replacement = ast.parse(repair.replacement, mode="eval").body
        tried = self.culprit or self.expression
        status = (
            "refused"
            if repair.imports
            else self.probe(_replaced(tried, repair.node, replacement)).status
        )
        if status == "failed" or (
            not repair.imports and self.probe(replacement).status == "failed"
        ):
            return None
        lines = [repair.imports, repair.provided and f"assert {repair.provided}"]
        rewritten = self._rewritten(repair.node, replacement)
        # An untried repair stays inside the heal, where a failure is undone.
        if (
            repair.lasting
            and (status == "ok" or rewritten is None)
            and self._is_assignable(repair.node)
        ):
            lines += [f"{ast.unparse(repair.node)} = {repair.replacement}", "retry()"]
        elif rewritten is not None:
            lines.append(rewritten)
        else:
            return None
        return "\n".join(filter(None, lines))

    def _rewritten(self, node: ast.expr, replacement: ast.expr) -> str | None:
        """The statement itself, with the repair in it, if HealCore can say that."""
        statement, kind = self.statement, self.crash.statement.kind
        if isinstance(statement, ast.AugAssign):
            if any(part is node for part in ast.walk(statement.target)):
                target = _replaced(statement.target, node, replacement)
                is_place = isinstance(target, ast.Name | ast.Attribute | ast.Subscript)
                changed = ast.AugAssign(target, statement.op, statement.value)
                return ast.unparse(changed) if is_place else None
            code = ast.unparse(_replaced(statement, node, replacement))
        elif kind == "statement":
            code = ast.unparse(_replaced(statement, node, replacement))
        elif self.crash.allows("use"):
            code = f"use({ast.unparse(_replaced(self.expression, node, replacement))})"
        else:
            return None
        return None if any(v.code == "syntax" for v in healcore.check(code)) else code

    def _is_assignable(self, node: ast.expr) -> bool:
        if isinstance(node, ast.Subscript):
            return self.holds(f"isinstance({ast.unparse(node.value)}, (dict, list))")
        if isinstance(node, ast.Attribute):
            owner = ast.unparse(node.value)
            return self.holds(
                f"not hasattr(type({owner}), {node.attr!r})"
            )  # not a property or a field
        return isinstance(node, ast.Name)


def parts_of(node: ast.AST) -> list[ast.expr]:
    """The expressions directly inside `node` that can be evaluated alone."""
    parts: list[ast.expr] = []
    for child in ast.iter_child_nodes(node):
        stands_alone = not isinstance(child, ast.Starred | ast.Slice | ast.FormattedValue)
        parts += [child] if isinstance(child, ast.expr) and stands_alone else parts_of(child)
    return parts


def _main_expression(statement: ast.stmt) -> ast.expr | None:
    if isinstance(statement, ast.AugAssign):
        return ast.BinOp(statement.target, statement.op, statement.value)
    if isinstance(statement, ast.With | ast.AsyncWith):
        return statement.items[0].context_expr if len(statement.items) == 1 else None
    value = next(
        (
            getattr(statement, name)
            for name in ("value", "test", "iter")
            if hasattr(statement, name)
        ),
        None,
    )
    if isinstance(value, ast.Yield | ast.YieldFrom):
        value = value.value
    return None if isinstance(statement, ast.Assert) else value


def _replaced(tree: Node, old: ast.expr, new: ast.expr) -> Node:
    return copy.deepcopy(tree, {id(old): new})

"""Find the instructions at which steps begin. Line events cannot see into `a; b` or `if a: b`."""

from __future__ import annotations

import ast
import dis
from typing import Any, Iterator, Tuple

from heal_guard.flow.outline import Step
from heal_guard.taint.state.frames import Unit

_Point = Tuple[int, int]
_PREAMBLE = ("RESUME", "MAKE_CELL", "COPY_FREE_VARS", "RETURN_GENERATOR")


def entries_of(unit: Unit) -> dict[int, Step]:
    """The compiler copies `finally` blocks and loop tests, so a step may begin in many places."""
    spans: dict[int, list[tuple[_Point, _Point, Step, bool]]] = {}
    for step in (each for scope in unit.scopes for each in scope.steps):
        for start, end, is_exact in _spans(step):
            for line in range(start[0], end[0] + 1):
                spans.setdefault(line, []).append((start, end, step, is_exact))
    entries: dict[int, Step] = {}
    firsts: dict[Step, object] = {}
    previous, prefix = None, None
    for offset, name, place in _instructions(unit.code):
        if name == "EXTENDED_ARG":
            prefix = offset if prefix is None else prefix
            continue
        step = None if name in _PREAMBLE else _owner(spans, place)  # type: ignore[assignment]
        beginning = place, name[:9]
        if (
            step is not None
            and step is not previous
            and firsts.setdefault(step, beginning) == beginning
        ):
            entries[offset if prefix is None else prefix] = step
        previous, prefix = step, None
    return entries


def _instructions(code: Any) -> Iterator[tuple[int, str, Any]]:
    """`dis.get_instructions` takes tens of milliseconds a function on 3.13, in each rehearsal."""
    positions = getattr(dis, "Positions")
    for number, (operation, place) in enumerate(zip(code.co_code[::2], code.co_positions())):
        if dis.opname[operation] != "CACHE":
            yield 2 * number, dis.opname[operation], positions(*place)


def _spans(step: Step) -> list[tuple[_Point, _Point, bool]]:
    parts = [each.context_expr if isinstance(each, ast.withitem) else each for each in step.parts]
    found = [(*_span(each), False) for each in parts[: 1 if step.kind == "match" else None]]
    # The instructions that make a function or a class have the place of the whole statement.
    return found + [(*_span(step.node), True)] * (step.kind == "define")


def _span(node: Any) -> tuple[_Point, _Point]:
    return (node.lineno, node.col_offset), (node.end_lineno, node.end_col_offset)


def _owner(spans: dict[int, list[tuple[_Point, _Point, Step, bool]]], place: Any) -> Step | None:
    if place is None or place.col_offset is None:
        return None
    first, last = (place.lineno, place.col_offset), (place.end_lineno, place.end_col_offset)
    for start, end, step, is_exact in reversed(spans.get(place.lineno, ())):
        if (first, last) == (start, end) if is_exact else start <= first and last <= end:
            return step
    return None

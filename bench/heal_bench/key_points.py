"""Turn a run's steps from line to line into key points: entries, exits, branches and loop turns."""

import ast
import hashlib
import warnings
from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel

from heal_bench import results
from heal_bench.environments import bench_cache
from heal_bench.observation import Observation

_ENTRY, _EXIT = -1, -2  # as the probe writes them

# A file; `enter`, `exit`, `taken` or `passed`; and a function's name or else a header's line.
Point = tuple[str, str, str | int]


class KeyPoints(BaseModel):
    format: Literal[1] = 1
    sources: dict[str, str]
    points: list[Point]
    hits: list[int]  # places in `points`, in the order of the run
    before_crash: int  # how many hits


class _Outline(BaseModel):
    format: Literal[1] = 1
    functions: list[tuple[int, int, str]] = []  # first line, last line, name; outer ones first
    # Of each `if`, loop, `except` and `case`: its header's first and last line, and its end.
    branches: list[tuple[int, int, int]] = []

    def function_at(self, line: int) -> str | None:
        return next(
            (n for first, last, n in reversed(self.functions) if first <= line <= last), None
        )

    def points(self, path: str, source: int, target: int) -> list[Point]:
        if source == _ENTRY:
            return [(path, "enter", self.function_at(target) or target)]
        found: list[Point] = [
            (path, "taken" if header_end < target <= end else "passed", first)
            for first, header_end, end in self.branches
            if first <= source <= header_end and not first <= target <= header_end
        ]
        return (
            [*found, (path, "exit", self.function_at(source) or "")] if target == _EXIT else found
        )


def key_points(observation: Observation) -> KeyPoints | None:
    record = observation.record
    if not record.is_whole:
        return None
    outlines = [_outline(source) for _, source in record.files]
    places: dict[Point, int] = {}
    by_arc = {
        number: [
            places.setdefault(point, len(places))
            for point in outlines[file].points(record.files[file][0], source, target)
        ]
        for number, file, source, target in record.arcs
    }

    def hits(steps: Iterable[int]) -> list[int]:
        return [place for step in steps for place in by_arc.get(step, ())]

    cut = record.first_crash or 0
    before = hits(observation.steps[:cut])
    return KeyPoints(
        sources=dict(record.files),
        points=list(places),
        hits=before + hits(observation.steps[cut:]),
        before_crash=len(before),
    )


def _outline(source: str) -> _Outline:
    """Cached, since parsing what a test touches of pandas takes longer than the test."""
    path = bench_cache() / "outlines" / f"{hashlib.sha256(source.encode()).hexdigest()}.json"
    outline = results.load(path, _Outline)
    if outline is None:
        outline = _Outline()
        try:
            with warnings.catch_warnings(action="ignore"):
                _fill(outline, ast.parse(source), "")
        except (SyntaxError, ValueError, RecursionError):
            pass  # syntax newer than our own Python's: only entries and exits are known
        results.write_whole(path, outline.model_dump_json().encode())
    return outline


def _fill(outline: _Outline, parent: ast.AST, prefix: str) -> None:
    for node in ast.iter_child_nodes(parent):
        name = prefix
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            name = f"{prefix}.{node.name}"
            first = min(each.lineno for each in [node, *node.decorator_list])
            outline.functions.append((first, node.end_lineno or first, name))
        elif isinstance(node, ast.If | ast.For | ast.AsyncFor | ast.While | ast.ExceptHandler):
            _add_branch(outline, node.lineno, node.body)
        elif isinstance(node, ast.match_case):
            _add_branch(outline, node.pattern.lineno, node.body)
        if not isinstance(node, ast.expr):
            _fill(outline, node, name)


def _add_branch(outline: _Outline, first: int, body: list[ast.stmt]) -> None:
    """Line events cannot tell whether a body on its header's own line ran."""
    start = min(each.lineno for each in [body[0], *getattr(body[0], "decorator_list", ())])
    if start > first:
        outline.branches.append((first, start - 1, body[-1].end_lineno or start))

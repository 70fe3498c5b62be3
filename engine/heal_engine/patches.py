"""The heals of a run as changes to its source, for the user to take or leave."""

import ast
import io
import tokenize
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from heal_engine.heal import PASS_ON
from heal_engine.messages import Crash
from heal_engine.paused import CrashGone, Paused
from heal_engine.permanent import NotPermanent, as_diff, loaded_text, make_permanent
from heal_engine.report import Entry, Report

_MOST_HEALS = 100
_LONGEST_SOURCE = 1_000_000


@dataclass(frozen=True)
class Fix:
    entry: Entry
    diff: str  # redacted, and so for reading only
    problem: str = ""  # why there is no diff, or why it is not in the patch


@dataclass(frozen=True)
class _Draft:
    crash: Crash
    code: str
    redacted: tuple[str, str] = ("", "")  # the file, before and after
    problem: str = ""


class Patches:
    def __init__(self) -> None:
        self._drafts: dict[tuple[str, str, str], _Draft] = {}

    def draft(self, paused: Paused, code: str) -> None:
        """Call before the heal runs: only the paused program knows which values are secret."""
        if code.strip() == PASS_ON:
            return
        try:
            crash = paused.describe()
            key = crash.site, crash.error, code
            if key not in self._drafts and len(self._drafts) < _MOST_HEALS:
                self._drafts[key] = _drafted(paused, crash, code)
        except CrashGone:
            pass

    def offer(self, report: Report, root: Path) -> tuple[list[Fix], bytes]:
        """A fix for each heal that held, and one patch with them all, for `git apply` at `root`."""
        entries = {
            (entry.site, entry.error, entry.heal): entry
            for entry, _ in report.counted()
            if entry.outcome == "healed"
        }
        drafts = {key: draft for key, draft in list(self._drafts.items()) if key in entries}
        files: dict[str, _File] = {}
        problems = {}
        # From the bottom up, so that a rewrite leaves the statements still to come as they were.
        for key, draft in sorted(drafts.items(), key=lambda item: _upwards(item[1].crash)):
            path = draft.crash.statement.path
            try:
                if draft.problem:
                    raise NotPermanent(draft.problem)
                files[path] = files.get(path) or _File(draft.crash, root)
                files[path].add(draft)
            except NotPermanent as problem:
                problems[key] = str(problem)
        fixes = [
            Fix(entries[key], as_diff(_name(each, root), *each.redacted), problems.get(key, ""))
            for key, each in drafts.items()
        ]
        return fixes, b"".join(each.patch() for each in files.values())


def _drafted(paused: Paused, crash: Crash, code: str) -> _Draft:
    try:
        before = loaded_text(crash)
        if len(before) > _LONGEST_SOURCE:  # the program is waiting
            raise NotPermanent(f"the file has over {_LONGEST_SOURCE:,} characters")
        after = make_permanent(before, crash, code)
    except NotPermanent as problem:
        return _Draft(crash, code, problem=str(problem))
    except Exception as error:  # the heal itself must still be applied
        return _Draft(crash, code, problem=f"heal-lsp could not write it as source: {error!r}")
    # Whole files: a diff might hold the middle of a key without the line that gives it away.
    return _Draft(crash, code, (paused.redact(before), paused.redact(after)))


def _upwards(crash: Crash) -> int:
    return -crash.statement.span[0]


def _name(draft: _Draft, root: Path) -> str:
    path = Path(draft.crash.statement.path).resolve()
    is_inside = path.is_relative_to(root)
    return path.relative_to(root).as_posix() if is_inside else draft.crash.site.rpartition(":")[0]


class _File:
    def __init__(self, crash: Crash, root: Path) -> None:
        path = Path(crash.statement.path).resolve()
        if not path.is_relative_to(root):
            raise NotPermanent(f"{path} is outside the project")
        self._name = path.relative_to(root).as_posix()
        self._loaded = self._text = loaded_text(crash)
        try:
            self._bytes = path.read_bytes()
        except OSError as error:
            raise NotPermanent(f"{path.name} cannot be read: {error.strerror}") from None
        self._encoding = tokenize.detect_encoding(io.BytesIO(self._bytes).readline)[0]
        self._rewritten: set[int] = set()

    def add(self, draft: _Draft) -> None:
        statement = draft.crash.statement
        line = statement.span[0]
        if line in self._rewritten:
            raise NotPermanent("the patch has another heal for this statement")
        # An earlier rewrite may have put a `global` above this statement.
        old, new = (_lines_of_statements(ast.parse(text)) for text in (self._loaded, self._text))
        moved = next(now for then, now in zip(old, new, strict=False) if then == line)
        statement = statement.model_copy(update={"span": (moved, *statement.span[1:])})
        crash = draft.crash.model_copy(update={"statement": statement})
        text = make_permanent(self._text, crash, draft.code)
        try:
            text.encode(self._encoding)
        except UnicodeError:
            raise NotPermanent(f"the heal cannot be written in {self._encoding}") from None
        self._text = text
        self._rewritten.add(line)

    def patch(self) -> bytes:
        """In the file's own encoding and line ends, or it would not apply."""
        if not self._rewritten:
            return b""
        text = self._text.replace("\n", "\r\n") if b"\r\n" in self._bytes else self._text
        parts = self._name.encode("utf-8", "surrogateescape"), self._bytes
        name, before, after = (b.decode("latin-1") for b in (*parts, text.encode(self._encoding)))
        return as_diff(name, before, after).encode("latin-1")


def _lines_of_statements(node: ast.AST) -> Iterator[int]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt) and not isinstance(child, ast.Global | ast.Nonlocal):
            yield child.lineno
        if not isinstance(child, ast.expr):
            yield from _lines_of_statements(child)

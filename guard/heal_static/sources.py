"""The program's source, cut into steps, for code that is loaded and code that will be."""

import ast
import functools
import math
import time
import zlib
from importlib.util import decode_source
from pathlib import Path
from typing import NamedTuple

from heal_guard.flow.outline import Outline, Scope
from heal_guard.flow.writes import writes_of
from heal_static.snapshot import Code, Snapshot

_SECONDS_A_BYTE = 1.5e-6
_ever_parsed: set[int] = set()


class Unreadable(Exception):
    """The message says why the source cannot be followed."""


class Source(NamedTuple):
    outline: Outline
    lines: list[str]


class Sources:
    def __init__(self, snapshot: Snapshot, deadline: float = math.inf) -> None:
        self._snapshot, self._deadline = snapshot, deadline
        self._read: dict[str, Source] = {}

    def get(self, path: str) -> Source:
        if path not in self._read:
            running = self._snapshot.files.get(path)
            try:
                data = Path(path).read_bytes()
                if running is not None and running.checksum != zlib.crc32(data):
                    raise Unreadable(f"{self.site(path)} has changed since it was loaded")
                # Parsing cannot be interrupted. The failed statement's file is worth the wait.
                is_late = time.thread_time() + len(data) * _SECONDS_A_BYTE > self._deadline
                if is_late and self._read and zlib.crc32(data) not in _ever_parsed:
                    raise Unreadable("the analysis ran out of time")
                self._read[path] = _parsed(data)
            except (OSError, SyntaxError, ValueError, RecursionError) as error:
                raise Unreadable(f"{self.site(path)} cannot be read: {error}") from None
        return self._read[path]

    def scopes(self, code: Code) -> list[Scope]:
        return self.get(code.path).outline.scopes(code.name, code.first_line)

    def site(self, path: str) -> str:
        if path in self._snapshot.files:
            return self._snapshot.files[path].site
        roots = [root for root in self._snapshot.search_path if Path(path).is_relative_to(root)]
        return Path(path).relative_to(max(roots, key=len)).as_posix() if roots else path

    def find(self, module: str) -> Path | None:
        """The file that an import would load, if it is Python source."""
        stems = (Path(root, *module.split(".")) for root in self._snapshot.search_path)
        files = (each for stem in stems for each in (stem / "__init__.py", stem.with_suffix(".py")))
        return next(filter(Path.is_file, files), None)

    def is_in_scope(self, path: Path) -> bool:
        inside = (
            path.relative_to(root).parts
            for root in self._snapshot.roots
            if path.is_relative_to(root)
        )
        return any("site-packages" not in parts for parts in inside)


@functools.lru_cache(maxsize=256)
def _parsed(data: bytes) -> Source:
    _ever_parsed.add(zlib.crc32(data))
    return Source(Outline(ast.parse(data)), decode_source(data).split("\n"))


@functools.lru_cache(maxsize=4096)
def own_names(scope: Scope) -> frozenset[str]:
    """The variables of a function or a class body."""
    arguments = getattr(scope.node, "args", None)
    names = (
        [each.arg for each in ast.walk(arguments) if isinstance(each, ast.arg)] if arguments else []
    )
    names += writes_of(scope.steps).names
    names += [step.handler.name for step in scope.steps if step.handler and step.handler.name]
    return frozenset(names) - scope.outer_names.keys()

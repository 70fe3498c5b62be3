"""The source of each instrumented file, as it was when the program loaded it."""

from __future__ import annotations

import ast
import io
import re
import tokenize
from binascii import crc32
from importlib.util import decode_source, source_hash
from types import CodeType, FrameType

from heal_runtime.instrument.compiler import parse_sites
from heal_runtime.instrument.sites import Site, SiteIndex

by_id: dict[str, SourceFile] = {}
by_path: dict[str, SourceFile] = {}


def holds(frame: FrameType) -> bool:
    """Whether the frame's code is in scope."""
    return frame.f_code.co_filename in by_path


def marks_boundary(line: str) -> bool:
    return re.search(r"#.*\bheal:\s*boundary\b", line) is not None


class SourceFile:
    def __init__(self, path: str, data: bytes, is_test: bool = False) -> None:
        self.path, self.data, self.is_test = path, data, is_test
        self.id = source_hash(path.encode("utf-8", "surrogateescape") + b"\0" + data).hex()
        self.code: CodeType | None = None  # as it runs
        self._index: SiteIndex | None = None
        self._lines: list[str] | None = None
        self._marks_boundaries: bool | None = None

    def register(self) -> None:
        by_id[self.id] = by_path[self.path] = self

    @property
    def index(self) -> SiteIndex:
        if self._index is None:
            self._index = parse_sites(self.data, self.path)
        return self._index

    @property
    def lines(self) -> list[str]:
        if self._lines is None:
            self._lines = decode_source(self.data).split("\n")
        return self._lines

    @property
    def marks_boundaries(self) -> bool:
        if self._marks_boundaries is None:
            self._marks_boundaries = b"boundary" in self.data and any(
                map(marks_boundary, self.lines)
            )
        return self._marks_boundaries

    @property
    def checksum(self) -> int:
        return crc32("\n".join(self.lines).encode("utf-8", "surrogatepass"))

    def span(self, site: Site) -> tuple[int, int, int, int]:
        """Where the statement, or its header, starts and ends. Columns count characters."""
        node = site.node
        line, column = node.lineno, self._characters(node.lineno, max(node.col_offset, 0))
        if not hasattr(node, "body") and site.kind != "match" and hasattr(node, "end_lineno"):
            end_line: int = getattr(node, "end_lineno")
            return (
                line,
                column,
                end_line,
                self._characters(end_line, getattr(node, "end_col_offset")),
            )
        if isinstance(node, ast.If) and self.lines[line - 1][:column].strip() == "elif":
            column = self.lines[line - 1].index("elif")  # 3.7 starts an `elif` at its test
        return (
            line,
            column,
            *self._scan_end(line, column, hasattr(node, "body") or site.kind == "match"),
        )

    def text(self, span: tuple[int, int, int, int]) -> str:
        line, column, end_line, end_column = span
        lines = self.lines[line - 1 : end_line]
        lines[-1] = lines[-1][:end_column]
        lines[0] = lines[0][column:]
        return "\n".join(lines)

    def _characters(self, line: int, byte_offset: int) -> int:
        encoded = self.lines[line - 1].encode("utf-8", "surrogatepass")
        return len(encoded[:byte_offset].decode("utf-8", "ignore"))

    def _scan_end(self, line: int, column: int, is_header: bool) -> tuple[int, int]:
        """Read tokens to the end: no node marks a header's colon, and 3.7 marks no end at all."""
        rest = "\n".join([self.lines[line - 1][column:], *self.lines[line : line + 200], ""])
        depth, end = 0, (1, len(self.lines[line - 1]) - column)
        try:
            for token in tokenize.generate_tokens(io.StringIO(rest).readline):
                if token.type == tokenize.NEWLINE or (token.string == ";" and not depth):
                    break
                if token.type not in (tokenize.COMMENT, tokenize.NL):
                    end = token.end
                if token.type == tokenize.OP:
                    depth += (token.string in "([{") - (token.string in ")]}")
                    if is_header and token.string == ":" and not depth:
                        break
        except (tokenize.TokenError, SyntaxError):
            pass
        return line + end[0] - 1, end[1] + (column if end[0] == 1 else 0)

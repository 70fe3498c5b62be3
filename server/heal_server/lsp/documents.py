"""Between the program's paths and columns, and the client's URIs and positions."""

import os
from importlib.util import decode_source
from pathlib import Path

from lsprotocol import types
from pygls import uris
from pygls.workspace import Workspace


def workspace_roots(workspace: Workspace) -> list[str]:
    folders = [uris.to_fs_path(uri) for uri in workspace.folders] or [workspace.root_path]
    return [folder for folder in folders if folder]


def is_file(uri: str, path: str) -> bool:
    named = uris.to_fs_path(uri)
    return named is not None and _key(named) == _key(path)


def uri_of(workspace: Workspace, path: str) -> str:
    """The client's own spelling, which may differ from ours in case, escapes or symbolic links."""
    for document in list(workspace.text_documents.values()):
        if is_file(document.uri, path):
            return str(document.uri)
    real = Path(path).resolve()
    for root in workspace_roots(workspace):
        if real.is_relative_to(Path(root).resolve()):
            path = str(root / real.relative_to(Path(root).resolve()))
            break
    return uris.from_fs_path(path) or path


def range_of_line(workspace: Workspace, path: str, line: int) -> types.Range:
    text = "".join(_lines(path)[line - 1 : line]).rstrip()
    return range_of(workspace, path, (line, len(text) - len(text.lstrip()), line, len(text)))


def _lines(path: str) -> list[str]:
    try:
        return decode_source(Path(path).read_bytes()).split("\n")
    except (OSError, SyntaxError, ValueError):
        return []


def range_of(workspace: Workspace, path: str, span: tuple[int, int, int, int]) -> types.Range:
    lines = _lines(path)

    def position(line: int, column: int) -> types.Position:
        before = lines[line - 1][:column] if 0 < line <= len(lines) else " " * column
        return types.Position(
            line=max(line - 1, 0), character=workspace.position_codec.client_num_units(before)
        )

    return types.Range(start=position(*span[:2]), end=position(*span[2:]))


def _key(path: str) -> str:
    return os.path.normcase(os.path.realpath(path))

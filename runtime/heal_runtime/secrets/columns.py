"""Which cells of a row are secret, by the headers that have been seen.

A row is a list, a tuple or a line of text, and does not say which table it is from. So it is held
against every header: as one of its rows if it is as wide, and otherwise, since a bad row is often
too short or too long, by the look of the cells near the secret column.
"""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any, Iterator, NamedTuple, Sequence

from heal_runtime.secrets import looks, names
from heal_runtime.secrets.forms import Span

WIDEST_ROW = 400
_MOST_COLUMNS = 40
_MOST_RAGGED = 3  # cells that a row may have more or fewer than its header
_HEADER_LINES = 10  # a title may stand above the header
_LONGEST_LINE = 8000
_LINE = re.compile(r"[^\r\n]+")
_LABEL = re.compile(r"[\ufeff ]?[^\W\d][\w ().#/%'-]{0,60}")
# No password is a small number, an amount, a date or a mark for nothing.
_NOT_TEXT = re.compile(
    r"\d{1,3}|[-+$€£]?\d*(?:[.,]\d{1,3})+|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}(?:[ T][\d:.+Z-]+)?"
    r"|(?i:null|none|nan|n/a|true|false)"
)
_SPACED = re.compile(r"\S+")
# By delimiter. A cell is quoted, as in CSV, or runs to the next delimiter.
_CELLS = {
    each: re.compile(rf'(?:^|[{each}])( *"(?:[^"]|"")*" *(?![^{each}])|[^{each}]*)')
    for each in ",;\t|"
}


class Column(NamedTuple):
    name: str
    position: int
    width: int  # of its header; 0 if that is not known
    is_sure: bool  # or else even a password is hidden only by its look
    is_spaced: bool = False  # its header has a space after each comma, as prose does


def columns_of(header: Sequence[Any], is_sure: bool = True) -> tuple[Column, ...]:
    """The secret columns among these names."""
    return tuple(
        Column(name, position, len(header), is_sure)
        for position, name in enumerate(header)
        if type(name) is str and names.kind_of(name)
    )


def columns_if_header(cells: Sequence[Any], is_sure: bool = True) -> tuple[Column, ...]:
    """For a row that may as well be data, a pair of a name and its value, or a list of words."""
    if len(cells) < 2 or not all(type(cell) is str for cell in cells):
        return ()
    found = columns_of(cells, is_sure)
    if not found or len(found) == len(cells):
        return ()
    if len(cells) == 2 and found[0].position == 0:
        found = columns_of(cells, is_sure=False)
    labels = sum(1 for cell in cells if not cell or _LABEL.fullmatch(cell))
    if labels <= len(cells) / 2 or not all(_LABEL.fullmatch(each.name) for each in found):
        return ()
    return tuple(each for each in found if not looks.could_be_token(each.name))


@lru_cache(maxsize=256)
def columns_in_text(text: str) -> tuple[Column, ...]:
    """For the start of a file, or a text that may hold a header."""
    for line in text[:_LONGEST_LINE].lstrip("\ufeff").splitlines()[:_HEADER_LINES]:
        for delimiter, spans in _splits(line):
            cells = [line[start:end] for start, end in spans]
            is_spaced = _is_spaced(line, delimiter)
            is_prose = delimiter == " " or (is_spaced and _are_phrases(cells))
            found = columns_if_header(cells, not is_prose)
            if found:
                return tuple(each._replace(is_spaced=is_spaced) for each in found)
    return ()


def secret_cells(columns: Sequence[Column], row: Sequence[Any], is_sure: bool = True) -> set[int]:
    """Their positions."""
    found: set[int] = set()
    for column in columns if len(row) > 1 else ():
        extra = len(row) - (column.width or len(row))
        if abs(extra) > _MOST_RAGGED:
            continue
        first, last = sorted([column.position, column.position + extra])
        is_its_row = is_sure and column.is_sure and not extra
        for position in range(max(first, 0), min(last + 1, len(row))):
            if _is_secret(column.name, row[position], is_its_row):
                found.add(position)
    return found


def secret_spans(columns: Sequence[Column], text: str) -> Iterator[Span]:
    """The secret cells in each line."""
    for match in _LINE.finditer(text) if columns else ():
        line = match.group()[:_LONGEST_LINE]
        for delimiter, spans in _splits(line):
            cells = [line[start:end] for start, end in spans]
            spaced = [each for each in columns if each.is_spaced]
            fitting = spaced if _is_spaced(line, delimiter) else columns
            found = secret_cells(columns, cells, is_sure=False)
            for position in found | secret_cells(fitting if delimiter != " " else (), cells):
                start, end = spans[position]
                if delimiter != " " or not any(each in cells[position] for each in _CELLS):
                    yield match.start() + start, match.start() + end


def joined(known: tuple[Column, ...], new: Sequence[Column]) -> tuple[Column, ...]:
    return tuple(dict.fromkeys([*known, *new]))[:_MOST_COLUMNS] if new else known


def _is_secret(name: str, cell: Any, is_its_row: bool) -> bool:
    if type(cell) is int:
        return is_its_row and names.kind_of(name) == names.SHORT_PASSWORD and cell > 999
    if type(cell) is bytes:
        cell = cell[:_LONGEST_LINE].decode("latin-1")
    if type(cell) is not str or len(cell) < 3 or cell == name or _NOT_TEXT.fullmatch(cell):
        return False
    if is_its_row and names.is_password_name(name):
        return True
    if names.kind_of(name) in (names.KEY, names.NAMED_KEY):
        return names.is_secret(name, cell)
    return looks.could_be_token(cell)


def _is_spaced(line: str, delimiter: str) -> bool:
    return delimiter in ",;" and line.count(delimiter) == line.count(delimiter + " ")


def _are_phrases(cells: list[str]) -> bool:
    """As in "Sorry, wrong password"."""
    return sum(" " in cell for cell in cells) * 2 >= len(cells)


def _splits(line: str) -> Iterator[tuple[str, list[Span]]]:
    """The line's cells, without their quotes and padding, by each delimiter that it holds."""
    for delimiter, cell in _CELLS.items():
        if 0 < line.count(delimiter) < WIDEST_ROW:
            yield delimiter, [_inside(line, *match.span(1)) for match in cell.finditer(line)]
    if " " in line:
        yield " ", [_inside(line, *match.span()) for match in _SPACED.finditer(line)]


def _inside(line: str, start: int, end: int) -> Span:
    cell = line[start:end]
    start += len(cell) - len(cell.lstrip(" \"'"))
    return start, start + len(cell.strip(" \"'"))

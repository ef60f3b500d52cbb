"""A table of samples in a text file: where its header is, and which rows are data."""

from __future__ import annotations

import math
import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, count, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from infogeo.errors import InputError
from infogeo.io.delimited import Delimited, Row
from infogeo.models.cells import WORDS, is_binary_cell, listed, meaning

LEADING_ROWS = 60  # Titles and the header must come within the first half of these.
_DIGITS = re.compile(r"[0-9][0-9?]+|\?[0-9?]+")


@dataclass(frozen=True)
class TextTable:
    """Cells as places in a ``vocabulary`` of their distinct texts, which keeps a large file small."""

    codes: NDArray[Any]
    vocabulary: list[str]
    header: list[str] | None
    notes: tuple[str, ...]


def parse(text: str, header: bool | None, categories: bool) -> TextTable:
    """Split a text into its header, if any, and its data. ``categories`` says that cells need not be binary."""
    source = Delimited(text)
    empty: list[int] = []
    rows = _filled(source.rows(), empty)
    leading = list(islice(rows, LEADING_ROWS))
    if not leading:
        raise InputError("The file holds no samples.")
    if source.separator == " " and 2 * sum(map(_is_digits, leading)) >= len(leading):
        leading, rows = list(map(_split_digits, leading)), map(_split_digits, rows)
    width = Counter(len(row.cells) for row in reversed(leading)).most_common(1)[0][0]
    start, names, notes = _preamble(leading, width, header, categories)
    if start == len(leading):
        raise InputError("The file holds a header but no samples.")
    codes, vocabulary = _encode(chain(leading[start:], rows), width)
    if names is None and header is None and len(above := source.comment_above(leading[start])) == width > 1:
        names = [name.strip() for name in above] if len(set(above)) == width else None
    if empty:
        notes.append(f"Skipped rows with no values, on lines {listed(empty)}.")
    return _without_blank_columns(TextTable(codes, vocabulary, names, tuple(notes)))


def _filled(rows: Iterator[Row], empty: list[int]) -> Iterator[Row]:
    """The rows that hold something. The lines of bare separators between them go in ``empty``."""
    pending: list[int] | None = None
    for row in rows:
        if any(map(str.strip, row.cells)):
            empty.extend(pending or ())
            pending = []
            yield row
        elif pending is not None:
            pending.append(row.line)


def _is_digits(row: Row) -> bool:
    return len(row.cells) == 1 and bool(_DIGITS.fullmatch(row.cells[0]))


def _split_digits(row: Row) -> Row:
    return Row(row.line, list(row.cells[0])) if _is_digits(row) else row


def _kind(cell: str, categories: bool) -> str:
    """What sets a cell apart from others. A missing value has no kind."""
    value = meaning(cell)
    if isinstance(value, str):
        return "word" if value.lower() in WORDS else "text"
    return "" if math.isnan(value) else "binary" if value in (-1, 0, 1) and not categories else "number"


def _preamble(
    rows: list[Row], width: int, header: bool | None, categories: bool
) -> tuple[int, list[str] | None, list[str]]:
    """How many rows come before the data, the header among them, and a note on the others."""
    start = 0
    while start < min(len(rows), LEADING_ROWS // 2) and _is_heading(rows, start, width, categories):
        start += 1
    headers = [k for k in range(start) if _names(rows[k].cells, rows[-1].cells, width)]
    if header is False:
        start, headers = headers[0] if headers else start, []
    elif header and not headers:
        start, headers = start + 1, [start] if start < len(rows) else []
    elif header:
        start, headers = headers[0] + 1, headers[:1]
    elif not headers and start < len(rows) and _is_numbering(rows, start, categories):
        start, headers = start + 1, [start]
    if len(headers) > 1 and rows[headers[-2]].line + 1 == rows[headers[-1]].line:
        raise InputError(
            f"Lines {rows[headers[-2]].line} and {rows[headers[-1]].line} both look like column names. "
            "Keep one header row, with no row of units or groups."
        )
    if headers and headers[-1] != start - 1:
        stray = rows[headers[-1] + 1]
        raise InputError(f"Line {stray.line} holds {listed(map(repr, stray.cells))}, which is not a sample.")
    titles = [row.line for row in rows[: headers[-1] if headers else start]]
    notes = [f"Skipped the text above the table, on lines {listed(titles)}."] if titles else []
    names = _names(rows[headers[-1]].cells, rows[-1].cells, width) if headers else None
    if headers and names is None:
        raise InputError(f"The header on line {rows[headers[-1]].line} does not name {width} columns.")
    return min(start, len(rows)), names, notes


def _is_heading(rows: list[Row], place: int, width: int, categories: bool) -> bool:
    """Whether a row is a title or a header: most of its cells are unlike those at the foot of their column."""
    cells = rows[place].cells
    kinds = [_kind(cell, categories) for cell in cells]
    body = [row.cells for row in rows[max(place + 1, len(rows) // 2) :] if len(row.cells) == width]
    if len(cells) != width or not body:
        return "text" in kinds and 2 * sum(kind in ("binary", "word") for kind in kinds) <= len(kinds)
    unlike = alike = 0
    for cell, kind, column in islice(zip(cells, kinds, zip(*body, strict=True), strict=True), 1000):
        values = set(column)
        below = {_kind(value, categories) for value in values} - {""}
        if kind == "text" and "text" in below:
            # Row names never repeat, so only a column of categories can tell.
            recurs = any(row.cells[:width].count(cell) for row in rows[place + 1 :])
            alike += recurs
            unlike += not recurs and categories and len(values) < len(column)
        elif kind in below or kind == "binary":
            alike += 1
        elif kind and below:
            unlike += 1
    return unlike > alike or (
        unlike == alike > 0 and "text" in kinds and len(body) > 1 and "binary" not in kinds
    )


def _names(cells: list[str], last: list[str], width: int) -> list[str] | None:
    """The cells as one name for each column, or ``None`` if they are too few or too many, as in a title."""
    names = [cell.strip() for cell in cells]
    if len(names) == width - 1 and len(last) == width:
        # R writes no name above the row names, and a header may lack the separator that ends each row.
        if not last[-1].strip() and is_binary_cell(last[0]):
            names.append("")
        elif not is_binary_cell(last[0]):
            names.insert(0, "")
    if len(names) < width or any(names[width:]) or 2 * sum(map(bool, names)) < width:
        return None
    return names[:width]


def _is_numbering(rows: list[Row], place: int, categories: bool) -> bool:
    """Whether a row counts the columns, 0, 1, 2, …, as pandas does for columns without names."""
    cells = [cell.strip() for cell in rows[place].cells]
    corner = not cells[0]
    if cells[corner:] != list(map(str, range(len(cells) - corner))):
        return False
    if corner:
        return len({row.cells[0] for row in rows[place:]}) == len(rows) - place > 3
    if len(cells) > 2 and categories and any(cells[-1] in row.cells for row in rows[place + 1 :]):
        raise InputError(
            f"Line {rows[place].line} could be a sample or the numbers of the columns. Pass header=False or "
            "header=True, or give the columns names."
        )
    return len(cells) > 2


def _encode(rows: Iterator[Row], width: int) -> tuple[NDArray[Any], list[str]]:
    places: dict[str, int] = defaultdict(count().__next__)
    codes = array("I")
    for line, cells in rows:
        if len(cells) < width or any(map(str.strip, cells[width:])):
            raise InputError(
                f"Line {line} has {len(cells):,} values, but most rows have {width:,}: "
                f"{listed(repr(cell[:20]) for cell in cells)}. Mend it, and write a missing value as NA."
            )
        codes.fromlist(list(map(places.__getitem__, cells[:width])))
    return np.frombuffer(codes, dtype=np.uintc).reshape(-1, width), [cell.strip() for cell in places]


def _without_blank_columns(table: TextTable) -> TextTable:
    """Spreadsheets pad a table with columns that have neither a name nor values."""
    filled = np.array([bool(cell) for cell in table.vocabulary])
    blank = [
        column
        for column in np.flatnonzero(~filled[table.codes[0]]).tolist()
        if not (table.header and table.header[column]) and not filled[table.codes[:, column]].any()
    ]
    if not blank:
        return table
    header = table.header and np.delete(np.array(table.header, dtype=object), blank).tolist()
    notes = (*table.notes, f"Skipped columns with no name and no values: {listed(blank)}.")
    return TextTable(np.delete(table.codes, blank, axis=1), table.vocabulary, header, notes)

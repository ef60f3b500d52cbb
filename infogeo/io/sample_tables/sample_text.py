"""A table of samples in a text file."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from itertools import chain, count, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from infogeo.checks import listed
from infogeo.errors import InputError
from infogeo.io import foreign
from infogeo.io.delimited import Delimited, TextRow
from infogeo.io.files import read_text, require_parsing_memory
from infogeo.io.sample_tables import sequences
from infogeo.io.sample_tables.header import Top
from infogeo.models.validation import Indices

LEADING_ROWS = 60  # Titles and the header must come within the first half of these.
_DIGITS = re.compile(r"[0-9][0-9?]+|\?[0-9?]+")


class TextTable(NamedTuple):
    """Cells as places in a ``vocabulary`` of their distinct texts, which keeps a large file small."""

    codes: Indices
    notes: tuple[str, ...] = ()
    vocabulary: Sequence[str] = tuple(map(chr, range(128)))  # Sequences are coded in ASCII.
    header: list[str] | None = None


def read(path: Path, header: bool | None, categories: bool, absent: Set[float | str]) -> TextTable:
    """``categories`` says that cells need not be binary, and ``absent`` holds the codes for no value."""
    text = read_text(path)
    foreign.refuse_opening(text)
    if sequences.FASTA_START.match(text):
        return TextTable(sequences.fasta(text, path.suffix.lower() in sequences.INSERTION_SUFFIXES))
    require_parsing_memory(text, per_word=14, per_line=70)
    source = Delimited(text)
    empty: list[int] = []
    rows = _filled(source.rows(), empty)
    leading = list(islice(rows, LEADING_ROWS))
    if not leading:
        raise InputError("The file holds no samples.")
    if sequences.are_sequences(leading):
        return TextTable(*sequences.plain(list(chain(leading, rows)), header))
    if source.separator == " " and 2 * sum(map(_is_digits, leading)) >= len(leading):
        require_parsing_memory(text, per_word=0, per_character=8)
        leading, rows = list(map(_split_digits, leading)), map(_split_digits, rows)
    top = Top(leading, categories, spaced=source.separator == " ", absent=absent)
    (titles, names), width = top.split(header), top.width
    start, skipped = titles + 1 if names else titles, listed(row.line for row in leading[:titles])
    notes = [f"Skipped the text above the table, on lines {skipped}."] if titles else []
    if start == len(leading):
        raise InputError("The file holds a header but no samples.")
    codes, vocabulary = _encode(chain(leading[start:], rows), width)
    if names is None and header is None and len(above := source.comment_above(leading[start])) == width > 1:
        names = [name.strip() for name in above] if len(set(above)) == width else None
    if empty:
        notes.append(f"Skipped rows with no values, on lines {listed(empty)}.")
    # Spreadsheets pad a table with columns that have neither a name nor values.
    filled = np.array([bool(cell) for cell in vocabulary])
    unnamed = (k for k in np.flatnonzero(~filled[codes[0]]).tolist() if not (names and names[k]))
    if blank := [k for k in unnamed if not filled[codes[:, k]].any()]:
        codes = np.delete(codes, blank, axis=1)
        names = names and np.delete(np.array(names, dtype=object), blank).tolist()
        notes.append(f"Skipped columns with no name and no values: {listed(blank)}.")
    return TextTable(codes, tuple(notes), vocabulary, names)


def _filled(rows: Iterator[TextRow], empty: list[int]) -> Iterator[TextRow]:
    """The rows that hold something. The lines of bare separators between them go in ``empty``."""
    pending: list[int] | None = None
    for row in rows:
        if any(map(str.strip, row.cells)):
            empty.extend(pending or ())
            pending = []
            yield row
        elif pending is not None:
            pending.append(row.line)


def _is_digits(row: TextRow) -> bool:
    return len(row.cells) == 1 and bool(_DIGITS.fullmatch(row.cells[0]))


def _split_digits(row: TextRow) -> TextRow:
    return TextRow(row.line, list(row.cells[0])) if _is_digits(row) else row


def _encode(rows: Iterator[TextRow], width: int) -> tuple[Indices, list[str]]:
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

"""Rows of cells from a text, whichever separator it uses."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from infogeo.errors import InputError
from infogeo.progress import track

SAMPLED_LINES = 100  # The separator is told from the last lines, where there are no titles.
LINES_PER_STEP = 100
# A bare # also starts #N/A, and names such as #1.
_COMMENT = re.compile(r"\s*(#+( |$)|```)")
_SEPARATOR_LINE = re.compile(r'"?sep=([^\w"\n])"?\s*$', re.IGNORECASE)
_QUOTED = re.compile(r'"[^"]*"')


class TextRow(NamedTuple):
    """The cells of a line, not yet stripped, and its number from 1."""

    line: int
    cells: list[str]


class Delimited:
    """A text split at semicolons, tabs, commas, bars or spaces."""

    def __init__(self, text: str) -> None:
        self._lines = text.split("\n")
        declared = _SEPARATOR_LINE.match(self._lines[0])
        if declared:
            self._lines[0] = ""
        self.separator = declared[1] if declared else self._commonest_separator()

    def rows(self) -> Iterator[TextRow]:
        """Each row that is not a blank line or a comment."""
        starts = track(range(0, len(self._lines), LINES_PER_STEP), "Reading")
        lines = (line for start in starts for line in self._lines[start : start + LINES_PER_STEP])
        rows = self._split("" if _COMMENT.match(line) else line for line in lines)
        return (row for row in rows if len(row.cells) > 1 or (row.cells and row.cells[0].strip()))

    def comment_above(self, row: TextRow) -> list[str]:
        """The cells of a comment on the line before a row, which is where NumPy writes a header."""
        line = self._lines[row.line - 2] if row.line > 1 else ""
        if not _COMMENT.match(line) or len(line) > csv.field_size_limit():
            return []
        return next(self._split([line.lstrip("# \t")])).cells

    def _split(self, lines: Iterable[str]) -> Iterator[TextRow]:
        if self.separator == " ":
            lines = (line.replace("\t", " ").strip() for line in lines)
        reader = csv.reader((line + "\n" for line in lines), delimiter=self.separator, skipinitialspace=True)
        try:
            yield from (TextRow(reader.line_num, cells) for cells in reader)
        except csv.Error as error:
            raise InputError(f"Line {reader.line_num}: {error}. Is a quotation mark left open?") from None

    def _commonest_separator(self) -> str:
        """The first that most lines hold. Commas come late, because they may be decimal commas."""
        content = (line for line in reversed(self._lines) if line.strip() and not _COMMENT.match(line))
        lines = [_QUOTED.sub("", line).replace(",\t", ",") for line in islice(content, SAMPLED_LINES)]
        for separator in ";\t,|":
            if 2 * sum(separator in line.strip(" ") for line in lines) > len(lines):
                return separator
        return " "

"""Which of the first rows of a table of samples are titles, which is the header, and which are data."""

import math
from collections import Counter
from collections.abc import Set
from itertools import islice, pairwise

from infogeo.checks import listed
from infogeo.errors import InputError
from infogeo.io.delimited import TextRow
from infogeo.models.data.entries import WORDS, is_binary_cell, meaning

MAX_HEADINGS = 30  # Half of the leading rows, so that the rest show what the data is like.
COMPARED_COLUMNS = 200  # Enough for a vote, and quick however wide the table is.


class Top:
    """The first rows of a table.

    ``categories`` says that cells need not be binary, and ``spaced`` that spaces separate them, so that a
    title too has several cells. ``absent`` holds the codes for a missing value.
    """

    def __init__(self, rows: list[TextRow], categories: bool, spaced: bool, absent: Set[float | str]) -> None:
        self.rows, self.categories, self.spaced, self.absent = rows, categories, spaced, absent
        self.width = Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]
        firsts = [row.cells[0] for row in rows if len(row.cells) == self.width]
        self.has_row_names = len(set(firsts)) == len(firsts) and not all(map(is_binary_cell, firsts))
        numbers = self._numbers(rows)
        self.spins = {-1, 0, 1} | (numbers if len(numbers) == 2 else set())

    def split(self, header: bool | None) -> tuple[int, list[str] | None]:
        """How many rows are titles, and the names in the header below them, if there is one."""
        start = 0
        while start < min(len(self.rows), MAX_HEADINGS) and self._is_heading(start):
            start += 1
        found = [place for place in range(start) if self._names(place)]
        if header is False:
            return found[0] if found else start, None
        if header:
            place = found[0] if found else min(start, len(self.rows) - 1)
        elif len(found) > 1 and self._touches_next(found[-2]):
            raise InputError(
                f"Lines {self.rows[found[-2]].line} and {self.rows[found[-2] + 1].line} both look like "
                "column names. Keep one header row, with no row of units or groups."
            )
        elif start < len(self.rows) and self._is_numbering(start):
            place = start
        elif found or (start and self._is_misfit(start - 1)):
            place = start - 1
        else:
            return start, None
        if not (names := self._names(place)):
            line, cells = self.rows[place]
            raise InputError(
                f"The text on line {line} is neither a sample nor a header for {self.width:,} columns: "
                f"{listed(repr(cell[:20]) for cell in cells)}. Mend or remove it."
            )
        return place, names

    def _numbers(self, rows: list[TextRow]) -> set[float]:
        """The distinct numbers in some rows, beside any row names."""
        first = 1 if self.has_row_names else 0
        full = (row.cells[first:] for row in rows if len(row.cells) == self.width)
        values = set(map(meaning, set().union(*full))).difference(self.absent)
        return {value for value in values if isinstance(value, float) and not math.isnan(value)}

    def _touches_next(self, place: int) -> bool:
        return place + 1 < len(self.rows) and self.rows[place].line + 1 == self.rows[place + 1].line

    def _kind(self, cell: str) -> str:
        """What sets a cell apart from others. A missing value has no kind."""
        value = meaning(cell)
        if value in self.absent or (isinstance(value, float) and math.isnan(value)):
            return ""
        if isinstance(value, str):
            return "word" if value.lower() in WORDS else "text"
        return "binary" if value in self.spins and not self.categories else "number"

    def _is_heading(self, place: int) -> bool:
        """Whether a row is a title or a header: most of its cells are unlike those lower in their column."""
        cells = self.rows[place].cells
        kinds = [self._kind(cell) for cell in cells[:COMPARED_COLUMNS]]
        if self.width > 2 and kinds[0] == "text" and not any(map(str.strip, cells[1:])):
            return True
        lower = [row.cells for row in self.rows[place + 1 :] if len(row.cells) == self.width]
        if len(cells) != self.width or not lower:
            if "text" in kinds and ("binary" in kinds or len(set(cells)) < len(cells)):
                return 2 * sum(kind in ("binary", "word") for kind in kinds) <= len(kinds)
            numbers = self.has_row_names and not self.categories and len(set(cells)) == self.width - 1 > 2
            return numbers or "text" in kinds
        columns = islice(zip(*lower, strict=True), COMPARED_COLUMNS)
        return sum(self._vote(*column) for column in zip(cells, kinds, columns, strict=False)) > 0

    def _vote(self, cell: str, kind: str, column: tuple[str, ...]) -> int:
        """1 if a cell is unlike its column, −1 if it belongs there, and 0 if there is no telling."""
        foot = column[len(column) // 2 :]
        kinds = {self._kind(value) for value in set(foot)} - {""}
        if kind == "text" and "text" in kinds:
            # Row names never repeat, so only a column of categories can tell.
            return -1 if cell in column else int(self.categories and len(set(column)) < len(column))
        if kind == "word" and "word" in kinds and len(cell) == 1 and cell not in column:
            return 0  # y, n, t and f are names as often as values.
        if kind in kinds or kind == "binary":
            return -1
        return int(bool(kind and kinds))

    def _names(self, place: int) -> list[str] | None:
        """A row as one name for each column, or ``None`` if it has too few or too many, as a title has."""
        names = [cell.strip() for cell in self.rows[place].cells]
        if len(names) == self.width - 1:
            # R writes no name above the row names, and a header may lack the separator that ends each row.
            if self.has_row_names:
                names.insert(0, "")
            elif not self.rows[-1].cells[-1].strip():
                names.append("")
        if len(names) < self.width or any(names[self.width :]):
            return None
        used = sum(bool(cell.strip()) for cell in self.rows[-1].cells)
        return names[: self.width] if 2 * sum(map(bool, names)) >= used else None

    def _is_misfit(self, place: int) -> bool:
        """Whether a row looks meant as the header, though it has the wrong number of cells."""
        return not self.spaced and sum(map(bool, self.rows[place].cells)) > 1 and self._touches_next(place)

    def _is_numbering(self, place: int) -> bool:
        """Whether a row numbers the columns: from 0 as pandas does, from 1, or by year or position."""
        cells = [cell.strip() for cell in self.rows[place].cells]
        while not cells[-1] and not any("".join(row.cells[len(cells) - 1 :]).strip() for row in self.rows):
            cells.pop()
        corner = not cells[0]
        values = list(map(meaning, cells[1:] if corner else cells))
        numbers = [value for value in values if isinstance(value, float) and value.is_integer()]
        if len(numbers) < len(values):
            return False
        below = self._numbers(self.rows[place + 1 :])
        if any(a >= b for a, b in pairwise(numbers)) or any(map(self._names, range(place))):
            return False
        counts = numbers[0] < 2 and numbers[-1] - numbers[0] == len(numbers) - 1
        unseen = [number for number in numbers if number not in below]
        if corner:
            return self.has_row_names and (counts or len(unseen) == len(numbers))
        if not below and not counts:
            return False
        if counts and len(numbers) > 2 and (unseen[-1:] == numbers[-1:] or not self.categories):
            return True
        mostly_new = 2 * len(unseen) > len(numbers) > 1 and len(self.rows) - place > 3
        if self.categories and ((counts and len(numbers) > 2) or mostly_new):
            raise InputError(
                f"Line {self.rows[place].line} could be a sample or the numbers of the columns. Pass "
                "header=False (--no-header) or header=True (--header), or give the columns names."
            )
        return not self.categories and len(unseen) == len(numbers) > 1 and len(below) == 2

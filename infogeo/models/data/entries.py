"""What the cells of a table of data mean: spins, categories, or nothing at all."""

import csv
import io
import math
import shlex
from collections.abc import Sequence, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from infogeo.errors import InputError
from infogeo.models.validation import positions_of

WORDS = dict.fromkeys(["yes", "y", "true", "t"], 1.0) | dict.fromkeys(["no", "n", "false", "f"], 0.0)
MISSING = frozenset(["", "na", "nan", "n/a", "#n/a", "<na>", "nat", "null", "none", "?", "."])
MISSING |= {"#div/0!", "#value!", "#ref!", "#num!", "#null!"}
MAX_STATES = 100  # A state must fit in an int8.
MOST_ADVISED = 30
Column = NDArray[Any]
Columns = Column | Sequence[Column]


def option(name: str, values: Sequence[object]) -> str:
    """An option that takes a list, as Python and as the command line spell it.

    >>> print(option("exclude", ["age", "a, b"]))
    exclude=['age', 'a, b'] (--exclude='age,"a, b"')
    """
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(values)
    return f"{name}={list(values)} (--{name.replace('_', '-')}={shlex.quote(line.getvalue())})"


def meaning(cell: object) -> float | str:
    """A cell as a number, NaN if it is missing, or else as its text.

    >>> [meaning(cell) for cell in (" −1 ", "1,0", "NA", None, "Yes")]
    [-1.0, 1.0, nan, nan, 'Yes']
    """
    text = (cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)).strip()
    if text.lower() in MISSING:
        return math.nan
    try:
        return float(text.replace("−", "-").replace(",", "."))
    except ValueError:
        return text


def is_binary_cell(cell: object) -> bool:
    """Whether a cell is a spin's value or missing, and so cannot be a name."""
    value = meaning(cell)
    return value.lower() in WORDS if isinstance(value, str) else value in (-1, 0, 1) or math.isnan(value)


def is_numeric(column: Column) -> bool:
    return column.dtype.kind in "biuf"


def numbers(column: Column) -> Column:
    """A column as numbers: yes and no are 1 and 0, a missing cell is NaN, and other text is infinite."""
    if is_numeric(column):
        return column
    values, codes = _meanings(column)
    table = [WORDS.get(value.lower(), math.inf) if isinstance(value, str) else value for value in values]
    return np.array(table, dtype=float)[codes]


def with_missing(column: Column, absent: NDArray[np.bool_]) -> Column:
    return np.where(absent, np.nan if is_numeric(column) else np.array(None), column)


def blanked(column: Column, codes: Set[float | str]) -> Column:
    """The column with a missing value wherever it holds one of the codes."""
    if not codes:
        return column
    values, places = _meanings(column)
    absent = np.array([value in codes for value in values])[places]
    return with_missing(column, absent) if absent.any() else column


def spins(table: Columns, names: Sequence[str]) -> tuple[NDArray[np.int8], tuple[str, ...]]:
    """Columns, or the rows of one array, as ±1 with samples as rows, and a note on any unusual coding.

    A missing cell is 0.
    """
    if isinstance(table, np.ndarray) and is_numeric(table):
        matrix = table.T
    else:
        matrix = np.stack([compact(numbers(column)) for column in table]).T
    up, notes = matrix == 1, []
    others = matrix.size - np.count_nonzero(up)
    clean = any(np.count_nonzero(matrix == down) == others for down in (0, -1))
    if not clean and (codes := _two_codes(matrix)):
        up = matrix == codes[1]
        notes.append(f"Read {codes[1]:g} as +1 and {codes[0]:g} as -1.")
    elif not clean:
        _require_one_coding(matrix, table, names)
    coded = up.view(np.int8)
    coded *= 2
    coded -= 1
    if not clean:
        coded[np.isnan(matrix)] = 0
    return coded, tuple(notes)


def _two_codes(matrix: Column) -> tuple[float, float] | None:
    """The only two numbers in a table, if they are not the usual ones and some column holds both."""
    low, high = np.fmin.reduce(matrix, axis=None), np.fmax.reduce(matrix, axis=None)
    if not -np.inf < low < high < np.inf or (high == 1 and low in (0, -1)):
        return None
    if matrix.shape[1] == 1 and (low % 1 or high % 1):  # More likely a list of rates.
        return None
    lows, highs = matrix == low, matrix == high
    if (lows | highs | np.isnan(matrix)).all() and (lows.any(axis=0) & highs.any(axis=0)).any():
        return low, high
    return None


def categories(column: Column, name: str) -> tuple[tuple[float | str, ...], Column]:
    """A column's distinct values in order, and each cell's place among them, which is −1 if it is missing."""
    values, codes = _meanings(column)
    present = {value for value in values if value == value}
    if len(present) > MAX_STATES:
        raise InputError(
            f"Column {name!r} has {len(present):,} different values, but a Potts variable may have at most "
            f"{MAX_STATES}. Bin it, or leave it out with {option('exclude', [name])}."
        )
    levels = sorted(present, key=lambda value: (isinstance(value, str), value))
    places = positions_of(levels)
    recoded = np.array([places.get(value, -1) for value in values], dtype=np.int8)[codes]
    return tuple(map(_plain, levels)), recoded


def _meanings(column: Column) -> tuple[list[float | str], Column]:
    """The meanings of the distinct cells, and each cell's place among them."""
    if is_numeric(column):
        distinct, codes = np.unique(column, return_inverse=True)
        return distinct.astype(float).tolist(), codes
    cells = column.tolist()
    try:
        places = positions_of(dict.fromkeys(cells))
    except TypeError:
        raise InputError("Each cell of the data must be one number or word, not a list.") from None
    return list(map(meaning, places)), np.fromiter(map(places.__getitem__, cells), np.intp, len(cells))


def compact(column: Column) -> Column:
    """The column in one byte a cell if that loses nothing, so that one wide column does not widen all."""
    binary = (column == 1) | (column == 0) | (column == -1)
    return column.astype(np.int8) if binary.all() else column


def _plain(value: float | str) -> float | str:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _require_one_coding(matrix: Column, table: Columns, names: Sequence[str]) -> None:
    zeros, negatives = matrix == 0, matrix == -1
    stray = ~(zeros | negatives | (matrix == 1) | np.isnan(matrix))
    if stray.any():
        # In a table that is mostly coded 1/2, it is the other values that are wrong.
        others = ~((matrix == 1) | (matrix == 2) | np.isnan(matrix))
        if others.any() and np.count_nonzero(matrix == 2) > np.count_nonzero(zeros | negatives):
            stray = others
        raise InputError(_stray_message(stray, table, names))
    with_negatives = np.flatnonzero(negatives.any(axis=0)).tolist()
    if not with_negatives:
        return
    for index in np.flatnonzero(zeros.any(axis=0)).tolist():
        cell = table[index][zeros[:, index].argmax()]
        if index in with_negatives or meaning(cell) == 0:
            raise InputError(
                f"The data mixes two codings: column {names[index]!r} holds 0 and column "
                f"{names[index if index in with_negatives else with_negatives[0]]!r} holds -1. Use 0/1 or ±1 "
                "throughout, or pass site='potts' (--site potts) for 3 states. If one of them marks a "
                f"missing value, say which, as in {_as_missing([-1])}."
            )


def _stray_message(stray: Column, table: Columns, names: Sequence[str]) -> str:
    indices = np.flatnonzero(stray.any(axis=0)).tolist()
    firsts = [(index, int(stray[:, index].argmax())) for index in indices[:4]]
    found = (f"{names[k]!r} holds {str(table[k][row])[:30]!r} in sample {row + 1}" for k, row in firsts)
    more = f", and {len(indices) - 4:,} more columns are like them" if len(indices) > 4 else ""
    remedies = "; or ".join(_remedies(stray, table, names))
    return (
        f"Not every column is binary (0/1, ±1, yes/no, true/false or two codes throughout): "
        f"{', '.join(found)}{more}. {remedies[0].upper()}{remedies[1:]}."
    )


def _remedies(stray: Column, table: Columns, names: Sequence[str]) -> list[str]:
    """Only those that can work on this table."""
    spoilt = stray.any(axis=0)
    bad, good = ([names[index] for index in np.flatnonzero(flags).tolist()] for flags in (spoilt, ~spoilt))
    remedies = []
    if good and len(bad) <= MOST_ADVISED:
        remedies.append(f"leave such columns out with {option('exclude', bad)}")
    elif good:
        remedies.append(f"choose the others, as in {option('columns', good[:MOST_ADVISED])}")
    places = np.flatnonzero(spoilt)[:100].tolist()
    columns = [set(table[index].tolist()) for index in places]
    codes = {meaning(cell) for index in places for cell in set(table[index][stray[:, index]].tolist())}
    if 0 < len(codes) <= 3 and not stray.any(axis=1).all():
        declared = _as_missing(sorted(map(_plain, codes), key=str))
        remedies.append(f"if they mark missing values, pass {declared}")
    if all(len(column) <= MAX_STATES for column in columns):
        remedies.append("if the values are categories, pass site='potts' (--site potts)")
    return [*remedies, "if they are counts or measurements, turn them into 0 and 1 with a threshold"]


def _as_missing(codes: Sequence[object]) -> str:
    return f"{option('missing_values', codes)} with missing='drop' (--missing drop)"

"""Data in any container as columns with their labels, and the columns that hold no data."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from infogeo.errors import InputError
from infogeo.memory import require_memory
from infogeo.models import cells, labels
from infogeo.models.cells import Column, Columns, listed
from infogeo.models.validation import checked_names

# What R, pandas and their readers call a first column of row names.
ROW_NAME_HEADERS = ("", "Unnamed: 0", "rownames", "row.names", "...1")
COMPARED_COLUMNS = 100


class Table(NamedTuple):
    """One entry for each column, the columns' ``headers``, and the rows' labels in ``index``."""

    columns: Columns
    headers: Sequence[Any] | None = None
    index: Any = None

    def select(self, places: Sequence[int]) -> Table:
        """Some of the columns, in this order."""
        if list(places) == list(range(len(self.columns))):
            return self
        headers = self.headers or labels.numbered(len(self.columns))
        whole = self.columns
        columns = whole[list(places)] if isinstance(whole, np.ndarray) else [whole[place] for place in places]
        return Table(columns, [headers[place] for place in places], self.index)


def table_of(data: Any) -> Table:
    """An array, a list of rows or sequences, a data frame, a record array or a dictionary of columns."""
    table = data if isinstance(data, Table) else _unpacked(labels.unwrapped(data))
    if not len(table.columns) or not len(table.columns[0]):
        raise InputError("The data is empty: it needs at least one sample of one variable.")
    return table


def _unpacked(data: Any) -> Table:
    if fields := getattr(getattr(data, "dtype", None), "names", None):
        data = {name: data[name] for name in fields}
    if hasattr(data, "columns") or (isinstance(data, Mapping) and not hasattr(data, "toarray")):
        return _from_columns(data)
    if isinstance(data, Sequence) and len(data) and (own := labels.labels_of(data[0])) is not None:
        order, names = labels.arranged(own, None)
        rows = [labels.vector(row, order, f"Sample {place + 1}") for place, row in enumerate(data)]
        return Table(_array(rows, 2).T, names)
    return Table(_array(data, 2).T)


def _from_columns(data: Any) -> Table:
    headers = list(getattr(data, "columns", data))
    checked_names(headers)
    given, index = [data[header] for header in headers], getattr(data, "index", None)
    if isinstance(data, Mapping):
        labelled = (column for column in given if isinstance(column, Mapping) or hasattr(column, "iloc"))
        index = labels.labels_of(next(labelled, None))
        if index is not None:
            given = [by_row(column, index, f"Column {h!r}") for h, column in zip(headers, given, strict=True)]
    columns = [_array(column, 1) for column in given]
    if len({len(column) for column in columns}) > 1:
        raise InputError(f"The columns differ in length: {listed(map(len, columns))}.")
    return Table(columns, headers, index)


def by_row(values: Any, index: Any, what: str) -> Any:
    """A Series or mapping with one entry for each row, in the order of the rows."""
    own = labels.labels_of(values)
    if own is None:
        return values
    is_mapping = isinstance(values, Mapping)
    if index is not None and own == list(index):
        return list(values.values()) if is_mapping else values
    if index is not None:
        return labels.vector(values, list(map(str, index)), what)
    if is_mapping:
        return labels.vector(values, labels.numbered(len(own)), what)
    if labels.are_indices(own, len(own)) and own != sorted(own):  # type: ignore[type-var]
        raise InputError(
            f"{what} has a shuffled index, but the data has no index to match it to. Pass the data as a data "
            "frame, or add .to_numpy() if both are in the same order."
        )
    return values


def _array(data: Any, dimensions: int) -> Column:
    if isinstance(data, str) or hasattr(data, "__fspath__"):
        raise InputError(
            f"The data must be a table, not the text {str(data)[:60]!r}. Files go to read_samples."
        )
    if np.ma.is_masked(data):
        data = np.where(data.mask, np.nan if cells.is_numeric(data) else None, data.data)
    try:
        array = np.asarray(_dense(data) if hasattr(data, "toarray") else data)
    except ValueError:
        raise InputError(
            "The rows of the data differ in length. Each needs one value per variable."
        ) from None
    if array.ndim == 1 < dimensions and len(array) and all(isinstance(row, str) for row in array.tolist()):
        array = _letters(array.tolist())
    if array.ndim != dimensions or array.dtype.kind not in "biufOUST":
        raise InputError(
            "The data must be a table of real numbers or words, with samples as rows, but it has shape "
            f"{array.shape} and type {array.dtype}. Means and a covariance go in Moments(means, covariance)."
        )
    return array


def _dense(sparse: Any) -> Column:
    rows, columns = sparse.shape[0], sparse.shape[-1]
    compact = sparse.tocoo(copy=True)
    compact.sum_duplicates()
    compact.data = cells.compact(compact.data)
    size = rows * columns * (compact.dtype.itemsize + 2)
    require_memory(size, f"A dense table of {rows:,} × {columns:,}", "Take fewer samples or variables.")
    return compact.toarray()


def _letters(sequences: list[str]) -> Column:
    """Strings of one length as a table of their characters."""
    if len({len(sequence) for sequence in sequences}) > 1 or not sequences[0]:
        raise InputError("A list of strings is read as aligned sequences, but these differ in length.")
    return np.array(sequences).view("U1").reshape(len(sequences), -1)


def as_list(chosen: Any) -> list[Any]:
    """Several things, one thing or none, as a list."""
    if chosen is None:
        return []
    return [chosen] if isinstance(chosen, str | bytes) or not isinstance(chosen, Iterable) else list(chosen)


def positions(chosen: Any, names: Sequence[str], what: str) -> list[int]:
    """The indices of columns given by name or by index."""
    chosen = [column if isinstance(column, Hashable) else str(column) for column in as_list(chosen)]
    places = {name: index for index, name in enumerate(names)}
    found = []
    for column in map(labels.by_name(chosen, names, what).__getitem__, chosen):
        if isinstance(column, str) and column in places:
            found.append(places[column])
        elif str(column).isdecimal() and int(column) < len(names):
            found.append(int(column))
        else:
            raise InputError(
                f"There is no column {column!r}. The columns are {listed(map(repr, names), 12)}, "
                f"or by index 0 to {len(names) - 1}."
            )
    return found


def has_row_names(table: Table, categories: bool) -> bool:
    """Whether the first column counts the rows, names each of them, or has the header of row names."""
    first = table.columns[0]
    if table.headers is not None and str(table.headers[0]) in ROW_NAME_HEADERS:
        return not all(map(cells.is_binary_cell, first[:1000]))
    if len(table.columns) < 2 or len(first) < 3 or not _are_distinct(first[:200]) or not _are_distinct(first):
        return False
    are_names = _counts(first) or bool(np.isinf(cells.numbers(first)).all())
    if not categories:
        return are_names
    # In a table of a few rows, a variable may well take each of its states once.
    most = max(len(set(column[:200].tolist())) for column in table.columns[1:COMPARED_COLUMNS])
    return len(first) > max(most, 3 if are_names else 10)


def _are_distinct(column: Column) -> bool:
    return len(set(map(str, column.tolist()))) == len(column)


def _counts(column: Column) -> bool:
    numbers = cells.numbers(column).astype(float)
    return 0 <= numbers[0] < np.inf and np.array_equal(numbers, numbers[0] + np.arange(len(numbers)))


class Turn(NamedTuple):
    """How to read a table whose rows are the variables.

    ``samples`` are the columns that hold data, and ``exclude`` is what remains to be left out: variables.
    """

    samples: list[int]
    names: Any
    exclude: list[Any]
    notes: tuple[str, ...]


def turn(
    column: Callable[[int], Column], headers: Sequence[Any], index: Any, exclude: Any, categories: bool
) -> Turn:
    """Find the column of names, and the excluded columns of notes, in a table whose rows are the variables.

    A name in ``exclude`` is a variable's if there is one, and otherwise a header. A number is a variable's
    index, unless the column at that index cannot hold spins.
    """
    places, wanted = {str(header): place for place, header in enumerate(headers)}, as_list(exclude)
    named = _names_column(column, headers, range(len(headers)), categories)
    variables = set(map(str, as_list(index if named is None else column(named))))
    dropped, rest = [], []
    for item in wanted:
        text = str(item)
        place = int(text) if text.isdecimal() else places.get(text, -1)
        if not text.isdecimal():
            is_column = text in places and text not in variables
        else:
            is_column = not categories and named != place < len(headers) and _is_foreign(column(place))
        if is_column:
            dropped.append(place)
        else:
            rest.append(item)
    kept = sorted(set(range(len(headers))).difference(dropped))
    if dropped:
        named = _names_column(column, headers, kept, categories)
    if named is not None:
        kept, index = kept[1:], column(named).tolist()
    if not categories:
        _refuse_notes(column, headers, kept)
    notes = [f"Left out the columns {listed(repr(headers[k]) for k in dropped)}, which are no samples."]
    return Turn(kept, index, rest, tuple(notes) if dropped else ())


def _names_column(
    column: Callable[[int], Column], headers: Sequence[Any], kept: Sequence[int], categories: bool
) -> int | None:
    """The first of some columns, if it names the rows: its cells are distinct, and mostly unlike the rest."""
    if len(kept) < 2:
        return None
    if str(headers[kept[0]]) in ROW_NAME_HEADERS:
        return kept[0]
    first = column(kept[0])
    if not _are_distinct(first):
        return None
    others = [column(place) for place in kept[1:COMPARED_COLUMNS]]
    seen = {cells.meaning(cell) for other in others for cell in set(other.tolist())}
    values = list(map(cells.meaning, first.tolist()))
    unlike = [isinstance(value, str) and value not in seen for value in values]
    if not categories and (len(values) < 3 or all(map(cells.is_binary_cell, first)) or not any(unlike)):
        unlike = [not cells.is_binary_cell(value) and value not in seen for value in values]
    is_count = has_row_names(Table([first, *others]), categories)
    return kept[0] if is_count or 2 * sum(unlike) >= len(values) else None


def _is_foreign(column: Column) -> bool:
    """Whether a column holds text, fractions or more than two codes."""
    numbers = cells.numbers(column).astype(float)
    values = np.unique(numbers[~np.isnan(numbers)])
    return len(values) > 2 or not all(value.is_integer() for value in values.tolist())


def _refuse_notes(column: Callable[[int], Column], headers: Sequence[Any], kept: list[int]) -> None:
    """After turning, a column of notes would spoil every variable, and could no longer be named."""
    ends = sorted({*kept[:COMPARED_COLUMNS], *kept[-COMPARED_COLUMNS:]})
    foreign = [place for place in ends if _is_foreign(column(place))]
    notes = [k for k in foreign if 2 * sum(map(cells.is_binary_cell, column(k))) < len(column(k))]
    if notes and 2 * len(foreign) <= len(ends):
        found = [str(headers[place]) for place in notes]
        raise InputError(
            f"The variables are the rows, but the columns {listed(map(repr, found))} are no samples. "
            f"Leave them out with {cells.option('exclude', found)}."
        )

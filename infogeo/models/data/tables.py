"""Data in any container as columns with their labels."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from infogeo.checks import listed
from infogeo.errors import InputError
from infogeo.memory import require_memory
from infogeo.models import labels
from infogeo.models.data import entries
from infogeo.models.data.entries import Column, Columns
from infogeo.models.validation import checked_names, positions_of

if TYPE_CHECKING:
    from scipy.sparse import sparray

# What R, pandas and their readers call a first column of row names.
ROW_NAME_HEADERS = ("", "Unnamed: 0", "rownames", "row.names", "...1")
COMPARED_COLUMNS = 100  # Enough to tell names from values, and quick however wide the table is.


class DataTable(NamedTuple):
    """One entry for each column, the columns' ``headers``, and the rows' labels in ``index``."""

    columns: Columns
    headers: Sequence[Hashable] | None = None
    index: Any = None

    def select(self, places: Sequence[int]) -> DataTable:
        """Some of the columns, in this order."""
        if list(places) == list(range(len(self.columns))):
            return self
        headers = self.headers or labels.numbered(len(self.columns))
        whole = self.columns
        columns = whole[list(places)] if isinstance(whole, np.ndarray) else [whole[place] for place in places]
        return DataTable(columns, [headers[place] for place in places], self.index)


def table_of(data: object) -> DataTable:
    """An array, a list of rows or sequences, a data frame, a record array or a dictionary of columns."""
    table = data if isinstance(data, DataTable) else _unpacked(labels.unwrapped(data))
    if not len(table.columns) or not len(table.columns[0]):
        raise InputError("The data is empty: it needs at least one sample of one variable.")
    return table


def _unpacked(data: Any) -> DataTable:
    if fields := getattr(getattr(data, "dtype", None), "names", None):
        data = {name: data[name] for name in fields}
    if hasattr(data, "columns") or (isinstance(data, Mapping) and not hasattr(data, "toarray")):
        return _from_columns(data)
    if isinstance(data, Sequence) and len(data) and (own := labels.labels_of(data[0])) is not None:
        order, names = labels.arranged(own, None)
        rows = [labels.vector(row, order, f"Sample {place + 1}") for place, row in enumerate(data)]
        return DataTable(_array(rows, 2).T, names)
    return DataTable(_array(data, 2).T)


def _from_columns(data: Any) -> DataTable:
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
    return DataTable(columns, headers, index)


def by_row(values: Any, index: Any, what: str) -> Any:
    """A Series or mapping with one entry for each row, in the order of the rows."""
    if hasattr(index, "equals") and index.equals(getattr(values, "index", None)):
        return values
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
        shown = str(data)[:60]
        raise InputError(f"The data must be a table, not the text {shown!r}. Files go to read_samples.")
    if np.ma.is_masked(data):
        data = entries.with_missing(data.data, data.mask)
    try:
        array = np.asarray(_dense(data) if hasattr(data, "toarray") else data)
    except ValueError:
        raise InputError(
            "The rows of the data differ in length. Each needs one value per variable."
        ) from None
    if array.ndim == 1 < dimensions and len(array) and all(isinstance(row, str) for row in array.tolist()):
        sequences = array.tolist()
        if len(set(map(len, sequences))) > 1 or not sequences[0]:
            raise InputError("A list of strings is read as aligned sequences, but these differ in length.")
        array = np.array(sequences).view("U1").reshape(len(sequences), -1)
    if array.ndim != dimensions or array.dtype.kind not in "biufOUST":
        raise InputError(
            "The data must be a table of real numbers or words, with samples as rows, but it has shape "
            f"{array.shape} and type {array.dtype}. Means and a covariance go in Moments(means, covariance)."
        )
    return array


def _dense(sparse: sparray) -> Column:
    rows, columns = sparse.shape[0], sparse.shape[-1]
    compact = sparse.tocoo(copy=True)
    compact.sum_duplicates()
    compact.data = entries.compact(compact.data)
    size = rows * columns * (compact.dtype.itemsize + 2)
    require_memory(size, f"A dense table of {rows:,} × {columns:,}", "Take fewer samples or variables.")
    return compact.toarray()


def is_column_of_sequences(table: DataTable) -> bool:
    """Whether a table is one column of strings that all have one length, of at least 4."""
    if len(table.columns) > 1:
        return False
    lengths = {len(cell) if isinstance(cell, str) else 0 for cell in table.columns[0].tolist()}
    return len(lengths) == 1 and min(lengths) >= 4


def as_list(chosen: object) -> list[Any]:
    """Several things, one thing or none, as a list."""
    if chosen is None:
        return []
    return [chosen] if isinstance(chosen, str | bytes) or not isinstance(chosen, Iterable) else list(chosen)


def positions(chosen: object, names: Sequence[str], what: str) -> list[int]:
    """The indices of columns given by name or by index."""
    wanted = [column if isinstance(column, Hashable) else str(column) for column in as_list(chosen)]
    places = positions_of(names)
    found = []
    for column in map(labels.by_name(wanted, names, what).__getitem__, wanted):
        if isinstance(column, str) and column in places:
            found.append(places[column])
        elif str(column).isdecimal() and int(str(column)) < len(names):
            found.append(int(str(column)))
        else:
            raise InputError(
                f"There is no column {column!r}. The columns are {listed(map(repr, names), 12)}, "
                f"or by index 0 to {len(names) - 1}."
            )
    return found


def has_row_names(table: DataTable, categories: bool) -> bool:
    """Whether the first column counts the rows, names each of them, or has the header of row names."""
    first = table.columns[0]
    if table.headers is not None and str(table.headers[0]) in ROW_NAME_HEADERS:
        return not all(map(entries.is_binary_cell, first[:1000]))
    if len(table.columns) < 2 or len(first) < 3 or not are_distinct(first[:200]) or not are_distinct(first):
        return False
    are_names = _counts(first) or bool(np.isinf(entries.numbers(first)).all())
    if not categories:
        return are_names
    # In a table of a few rows, a variable may well take each of its states once.
    most = max(len(set(column[:200].tolist())) for column in table.columns[1:COMPARED_COLUMNS])
    are_letters = all(len(str(cell)) == 1 for cell in first.tolist()) and not _counts(first)
    return len(first) > max(most, 3 if are_names else 10) and not are_letters


def are_distinct(column: Column) -> bool:
    return len(set(map(str, column.tolist()))) == len(column)


def _counts(column: Column) -> bool:
    numbers = entries.numbers(column).astype(float)
    return 0 <= numbers[0] < np.inf and np.array_equal(numbers, numbers[0] + np.arange(len(numbers)))

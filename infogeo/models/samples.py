"""Samples, and the one conversion to them from arrays, data frames and text."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from infogeo.errors import InputError
from infogeo.models import cells
from infogeo.models.cells import Column, listed
from infogeo.models.validation import Array, Indices, checked_names, real_array

# What R and pandas call a first column of row names when they read it back.
ROW_NAME_HEADERS = ("", "Unnamed: 0")
Table = Column | Sequence[Column]


@dataclass(frozen=True, eq=False, repr=False)
class Samples:
    """Checked samples, one to a row, that NumPy treats as an array. ``as_samples`` makes them.

    Attributes
    ----------
    values
        ±1 spins, or for Potts data each variable's state, counted from 0.
    weights
        How many times each row counts, or ``None`` for once.
    levels
        For Potts data, the value that each state of each variable stands for. ``None`` for spins.
    notes
        Whatever was left out.
    """

    values: NDArray[np.int8]
    given_names: tuple[str, ...] | None = None
    weights: Array | None = None
    levels: tuple[tuple[Any, ...], ...] | None = None
    notes: tuple[str, ...] = ()

    @property
    def shape(self) -> tuple[int, ...]:
        """The numbers of rows and of variables."""
        return self.values.shape

    @property
    def names(self) -> tuple[str, ...]:
        """The variables' names, which default to their indices."""
        return self.given_names or tuple(map(str, range(self.shape[1])))

    @property
    def count(self) -> float:
        """The total weight of the rows."""
        return len(self) if self.weights is None else float(self.weights.sum())

    @property
    def states(self) -> Indices:
        """The number of states of each variable."""
        return np.full(self.shape[1], 2) if self.levels is None else np.array(list(map(len, self.levels)))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        # Products of int8 arrays overflow after 127 rows.
        return self.values.astype(dtype or np.int64)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: Any) -> Any:
        return self.values[index].astype(np.int64)

    def __repr__(self) -> str:
        kind = "spins" if self.levels is None else "Potts variables"
        return "\n".join([f"Samples({len(self):,} rows of {self.shape[1]:,} {kind})", *self.notes])


def as_samples(
    data: Any,
    *,
    names: Iterable[Any] | None = None,
    columns: Iterable[int | str] | None = None,
    exclude: Iterable[int | str] | None = None,
    transpose: bool = False,
    missing: str = "refuse",
    weights: Any = None,
    site: str | None = None,
) -> Samples:
    """Check and code a table of data.

    Parameters
    ----------
    data
        An array of numbers or text, a sparse array, a list of rows, a data frame, a dictionary of columns,
        or ``Samples``. Spins may be 0/1, ±1, yes/no or true/false, and 1, yes and true become +1.
    names
        The variables' names, in place of a data frame's own.
    columns, exclude
        The variables to keep, in this order, and those to leave out: names, or indices from 0.
    transpose
        Whether the variables are the rows.
    missing
        ``"refuse"``, or ``"drop"`` to leave out every sample with a missing value.
    weights
        How many times each sample counts: a vector, or the name of a column.
    site
        ``"potts"`` reads each distinct value of a column as a state. The default is ``"ising"``.

    Examples
    --------
    >>> as_samples({"a": ["yes", "No", "NA"], "b": [1, 1, 0]}, missing="drop")
    Samples(2 rows of 2 spins)
    Left out 1 of 3 samples for missing values in 'a' (1).
    """
    if missing not in ("refuse", "drop"):
        raise InputError(f"missing must be 'refuse' or 'drop', not {missing!r}.")
    if site not in (None, "ising", "potts"):
        raise InputError(f"site must be 'ising' or 'potts', not {site!r}.")
    notes: tuple[str, ...] = ()
    if isinstance(data, Samples):
        same_site = site is None or (site == "potts") == (data.levels is not None)
        if same_site and not transpose and all(x is None for x in (names, columns, exclude, weights)):
            return data
        site = site or ("ising" if data.levels is None else "potts")
        weights, notes = data.weights if weights is None else weights, data.notes
    table, found = _variables(data, transpose)
    given = checked_names(found if names is None else names, len(table))
    labels = given or tuple(map(str, range(len(table))))
    unwanted = set(_positions(exclude, labels))
    if isinstance(weights, str):
        (place,) = _positions(weights, labels)
        weights, unwanted = cells.numbers(table[place]), unwanted | {place}
    if columns is None and labels[0] in ROW_NAME_HEADERS and _are_row_names(table[0]):
        unwanted, notes = unwanted | {0}, (*notes, "Took the first column as row names.")
    wanted = range(len(table)) if columns is None else _positions(columns, labels)
    kept = [index for index in wanted if index not in unwanted]
    if not kept:
        raise InputError("No column is left to fit. Choose some with columns=, or exclude fewer.")
    if kept != list(range(len(table))):
        table = table[kept] if isinstance(table, np.ndarray) else [table[index] for index in kept]
        given = labels = checked_names(labels[index] for index in kept) or ()
    samples = Samples(np.empty(0, np.int8), given, _checked_weights(weights, len(table[0])), notes=notes)
    return (_potts if site == "potts" else _spins)(samples, table, labels, missing)


def _spins(samples: Samples, table: Table, names: Sequence[str], missing: str) -> Samples:
    values = cells.spins(table, names)
    samples = replace(samples, values=values)
    return samples if values.all() else _complete(samples, values == 0, missing)


def _potts(samples: Samples, table: Table, names: Sequence[str], missing: str) -> Samples:
    levels, codes = zip(*map(cells.categories, table, names), strict=True)
    samples = replace(samples, values=np.stack(codes, axis=1), levels=levels)
    if samples.values.min() < 0:
        samples = _complete(samples, samples.values < 0, missing)
    elif samples.weights is not None and not samples.weights.all():
        counted = samples.weights > 0
        samples = replace(samples, values=samples.values[counted], weights=samples.weights[counted])
    else:
        return samples
    # A state may have been seen only in the rows that went.
    return as_samples(samples, columns=range(len(names)))


def _complete(samples: Samples, absent: NDArray[np.bool_], missing: str) -> Samples:
    """The samples without those in which a value is absent, if that was asked for."""
    counts, whole = absent.sum(axis=0), ~absent.any(axis=1)
    names = samples.names
    where = listed(f"{names[i]!r} ({counts[i]:,})" for i in np.argsort(-counts, kind="stable") if counts[i])
    share = f"{np.count_nonzero(~whole):,} of {len(samples):,} samples"
    if not whole.any():
        raise InputError(
            f"Every sample has a missing value, in {where}. Leave the worst columns out with exclude= "
            "(--exclude), and the remaining samples with missing='drop' (--missing drop)."
        )
    if missing != "drop":
        raise InputError(
            f"Values are missing in {where}, first in sample {whole.argmin() + 1}. Pass missing='drop' "
            f"(--missing drop) to leave out those {share}, or exclude= (--exclude) to leave out the columns."
        )
    weights = None if samples.weights is None else _checked_weights(samples.weights[whole], int(whole.sum()))
    notes = (*samples.notes, f"Left out {share} for missing values in {where}.")
    return replace(samples, values=samples.values[whole], weights=weights, notes=notes)


def _variables(data: Any, transpose: bool) -> tuple[Table, Iterable[Any] | None]:
    """The data with one entry for each variable, and the names that came with it."""
    if isinstance(data, Samples) and data.levels is not None:
        decoded = [np.array(levels, dtype=object)[data.values[:, i]] for i, levels in enumerate(data.levels)]
        return _oriented(decoded, data.given_names, None, transpose)
    if isinstance(data, Samples):
        return _oriented(data.values.T, data.given_names, None, transpose)
    if isinstance(data, Mapping) or hasattr(data, "columns"):
        headers = list(getattr(data, "columns", data))
        checked_names(headers)
        table = [_array(data[header], 1) for header in headers]
        if len({len(column) for column in table}) > 1:
            raise InputError(f"The columns differ in length: {listed(map(len, table))}.")
        return _oriented(table, headers, getattr(data, "index", None), transpose)
    return _oriented(_array(data, 2).T, None, None, transpose)


def _oriented(table: Table, headers: Any, index: Any, transpose: bool) -> tuple[Table, Iterable[Any] | None]:
    if not len(table) or not len(table[0]):
        raise InputError("The data is empty: it needs at least one sample of one variable.")
    if not transpose:
        return table, headers
    if headers is not None and str(headers[0]) in ROW_NAME_HEADERS and len(table) > 1:
        table, index = table[1:], table[0]
    return (table.T if isinstance(table, np.ndarray) else np.stack(table, axis=1)), index


def _array(data: Any, dimensions: int) -> Column:
    if isinstance(data, str) or hasattr(data, "__fspath__"):
        raise InputError(
            f"The data must be a table, not the text {str(data)[:60]!r}. Files go to read_samples."
        )
    if np.ma.is_masked(data):
        data = np.where(data.mask, np.nan if cells.is_numeric(data) else None, data.data)
    try:
        array = np.asarray(data.toarray() if hasattr(data, "toarray") else data)
    except ValueError:
        raise InputError(
            "The rows of the data differ in length. Each needs one value per variable."
        ) from None
    if array.ndim != dimensions or array.dtype.kind not in "biufOUST":
        raise InputError(
            "The data must be a table of real numbers or words, with samples as rows, but it has shape "
            f"{array.shape} and type {array.dtype}. Means and a covariance go in Moments(means, covariance)."
        )
    return array


def _positions(chosen: Any, names: Sequence[str]) -> list[int]:
    """The indices of columns given by name or by index."""
    if chosen is None:
        return []
    places = {name: index for index, name in enumerate(names)}
    found = []
    for column in [chosen] if isinstance(chosen, str) or not isinstance(chosen, Iterable) else chosen:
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


def _are_row_names(column: Column) -> bool:
    return not all(map(cells.is_binary_cell, column[:1000]))


def _checked_weights(weights: Any, rows: int) -> Array | None:
    if weights is None:
        return None
    vector = real_array(weights, "weights")
    if vector.shape != (rows,):
        raise InputError(f"weights has shape {vector.shape}, but {rows:,} samples need shape ({rows},).")
    if vector.min() < 0 or not vector.any():
        raise InputError("weights say how often each sample counts: none may be negative, and not all zero.")
    return vector

"""Samples, and the one conversion to them from arrays, data frames and text."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from infogeo.checks import listed
from infogeo.errors import InputError
from infogeo.memory import require_memory
from infogeo.models import labels
from infogeo.models.data import entries, tables
from infogeo.models.data.entries import Columns
from infogeo.models.data.tables import DataTable, positions
from infogeo.models.data.transposed import transposed
from infogeo.models.validation import Array, Indices, checked_names, real_array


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
    levels: tuple[tuple[float | str, ...], ...] | None = None
    notes: tuple[str, ...] = ()

    @property
    def shape(self) -> tuple[int, ...]:
        """The numbers of rows and of variables."""
        return self.values.shape

    @property
    def names(self) -> tuple[str, ...]:
        """The variables' names, which default to their indices."""
        return self.given_names or labels.numbered(self.shape[1])

    @property
    def count(self) -> float:
        """The total weight of the rows."""
        return len(self) if self.weights is None else float(self.weights.sum())

    @property
    def states(self) -> Indices:
        """The number of states of each variable."""
        return np.full(self.shape[1], 2) if self.levels is None else np.array(list(map(len, self.levels)))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[np.generic]:
        # Products of int8 arrays overflow after 127 rows.
        return self.values.astype(dtype or np.int64)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: Any) -> NDArray[np.int64]:
        return self.values[index].astype(np.int64)

    def __repr__(self) -> str:
        kind = "spins" if self.levels is None else "Potts variables"
        return "\n".join([f"Samples({len(self):,} rows of {self.shape[1]:,} {kind})", *self.notes])


def as_samples(
    data: Any,
    *,
    names: Iterable[object] | None = None,
    columns: Iterable[int | str] | None = None,
    exclude: Iterable[int | str] | None = None,
    transpose: bool = False,
    missing: str = "refuse",
    missing_values: object = None,
    weights: object = None,
    site: str | None = None,
) -> Samples:
    """Check and code a table of data.

    Parameters
    ----------
    data
        An array of numbers or text, a sparse array, a list of rows or of aligned strings, a data frame, a
        record array, a dictionary of columns, or ``Samples``. Spins may be 0/1, ±1, yes/no, true/false or
        any two numbers, and the larger, yes and true become +1. A first column of row numbers or names is
        left out.
    names
        The variables' names, in place of a data frame's own. Its own names in another order reorder it.
    columns, exclude
        The variables to keep, in this order, and those to leave out: names, or indices from 0.
    transpose
        Whether the variables are the rows. ``exclude`` may then also name columns that are no samples.
    missing
        ``"refuse"``, or ``"drop"`` to leave out every sample with a missing value.
    missing_values
        Codes that mark a missing value, such as ``[-9]``, besides NaN, ``None``, ``NA``, ``?`` and blanks.
    weights
        How many times each sample counts: a vector, a Series that is matched to the rows by label, or the
        name of a column.
    site
        ``"potts"`` reads each distinct value of a column as a state. The default is ``"ising"``.

    Examples
    --------
    >>> as_samples({"a": ["yes", "No", "NA"], "b": [1, 1, 0]}, missing="drop")
    Samples(2 rows of 2 spins)
    Left out 1 of 3 samples for missing values in 'a' (1).
    """
    if missing not in ("refuse", "drop"):
        raise InputError(
            f"missing must be 'refuse' or 'drop', not {missing!r}. Codes for a missing value go in "
            "missing_values= (--missing-values)."
        )
    if site not in (None, "ising", "potts"):
        raise InputError(f"site must be 'ising' or 'potts', not {site!r}.")
    notes: tuple[str, ...] = ()
    codes, is_checked = missing_codes(missing_values), isinstance(data, Samples)
    if is_checked:
        same_site = site is None or (site == "potts") == (data.levels is not None)
        is_unchanged = not (transpose or codes) and all(x is None for x in (names, columns, exclude, weights))
        if same_site and is_unchanged:
            return data
        site = site or ("ising" if data.levels is None else "potts")
        weights, notes, data = data.weights if weights is None else weights, data.notes, _decoded(data)
    table = tables.table_of(data)
    if transpose:
        cells = partial(entries.blanked, codes=codes)
        table, exclude, more = transposed(table, cells, exclude, site == "potts")
        notes += more
    numbered = not is_checked and columns is None and tables.has_row_names(table, site == "potts")
    table = _renamed(table, names, numbered)
    known = checked_names(table.headers) or labels.numbered(len(table.columns))
    unwanted = set(positions(exclude, known, "exclude"))
    if isinstance(weights, str):
        (place,) = positions(weights, known, "weights")
        weights, unwanted = entries.numbers(table.columns[place]), unwanted | {place}
    if numbered and 0 not in unwanted:
        unwanted, notes = unwanted | {0}, (*notes, "Took the first column as row names.")
    index = table.columns[0] if numbered and table.index is None else table.index
    weights = _checked_weights(tables.by_row(weights, index, "weights"), len(table.columns[0]))
    wanted = range(len(known)) if columns is None else positions(columns, known, "columns")
    kept = [place for place in wanted if place not in unwanted]
    if not kept:
        raise InputError("No column is left to fit. Choose some with columns=, or exclude fewer.")
    size = len(kept) * len(table.columns[0])
    require_memory((11 if codes else 3) * size, f"Checking {size:,} values", "Take fewer samples.")
    table = table.select(kept)
    if site == "potts" and not is_checked and tables.is_column_of_sequences(table):
        table = tables.table_of(table.columns[0])
    samples = Samples(np.empty(0, np.int8), checked_names(table.headers), weights, notes=notes)
    values = [entries.blanked(column, codes) for column in table.columns] if codes else table.columns
    shown = samples.given_names or labels.numbered(len(values))
    if site == "potts":
        return _potts(samples, values, shown, missing)
    spins, coding = entries.spins(values, shown)
    samples = replace(samples, values=spins, notes=notes + coding)
    return samples if spins.all() else _complete(samples, spins == 0, missing)


def missing_codes(missing_values: object) -> Set[float | str]:
    """The meanings of the codes that mark a missing value."""
    return frozenset(map(entries.meaning, tables.as_list(missing_values)))


def _decoded(samples: Samples) -> DataTable:
    if samples.levels is None:
        return DataTable(samples.values.T, samples.given_names)
    columns = [np.array(known, dtype=object)[samples.values[:, i]] for i, known in enumerate(samples.levels)]
    return DataTable(columns, samples.given_names)


def _renamed(table: DataTable, names: Iterable[object] | None, numbered: bool) -> DataTable:
    """The table under new names, or in their order if they are its own. Row numbers need no name."""
    given, width = checked_names(names), len(table.columns)
    if given is None:
        return table
    if numbered and len(given) == width - 1:
        given = ("" if table.headers is None else str(table.headers[0]), *given)
    if table.headers is None:
        return table._replace(headers=checked_names(given, width))
    order, given = labels.arranged(table.headers, given)
    places = np.argsort(labels.places(table.headers, order, "The header")).tolist()
    if numbered and places[0] != 0:
        raise InputError(f"The column {table.headers[0]!r} counts the rows. Leave it out of names=.")
    return table.select(places)._replace(headers=given)


def _potts(samples: Samples, table: Columns, names: Sequence[str], missing: str) -> Samples:
    levels, codes = zip(*map(entries.categories, table, names), strict=True)
    samples = replace(samples, values=np.stack(codes, axis=1), levels=levels)
    if samples.values.min() < 0:
        samples = _complete(samples, samples.values < 0, missing)
    elif samples.weights is not None and not samples.weights.all():
        counted = samples.weights > 0
        samples = replace(samples, values=samples.values[counted], weights=samples.weights[counted])
    else:
        return samples
    # A state may have been seen only in the rows that went.
    return _potts(samples, _decoded(samples).columns, names, missing)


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


def _checked_weights(weights: object, rows: int) -> Array | None:
    if weights is None:
        return None
    vector = real_array(weights, "weights")
    if vector.shape != (rows,):
        raise InputError(f"weights has shape {vector.shape}, but {rows:,} samples need shape ({rows},).")
    if vector.min() < 0 or not vector.any():
        raise InputError("weights say how often each sample counts: none may be negative, and not all zero.")
    return vector

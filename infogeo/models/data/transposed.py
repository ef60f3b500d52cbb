"""Tables whose rows are the variables: which columns name them, hold notes, or are samples."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np

from infogeo.checks import listed
from infogeo.errors import InputError
from infogeo.models import labels
from infogeo.models.data import entries, tables
from infogeo.models.data.entries import Column
from infogeo.models.data.tables import DataTable

ColumnAt = Callable[[int], Column]


def transposed(
    table: DataTable, cells: Callable[[Column], Column], exclude: object, categories: bool
) -> tuple[DataTable, list[int | str], tuple[str, ...]]:
    """The table with its rows as the columns, the variables that remain to be excluded, and notes.

    ``cells`` gives what a column holds, and is called only for the few that are looked at.
    A name in ``exclude`` is a variable's if there is one, and otherwise a header. A number is a variable's
    index, unless the column at that index cannot hold spins.
    """

    def column(place: int) -> Column:
        return cells(table.columns[place])

    headers, index = table.headers or labels.numbered(len(table.columns)), table.index
    places, wanted = {str(header): place for place, header in enumerate(headers)}, tables.as_list(exclude)
    named = _names_column(column, headers, range(len(headers)), categories)
    variables = set(map(str, tables.as_list(index if named is None else column(named))))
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
    samples = tables.table_of(table.select(kept))
    rows = samples.columns.T if isinstance(samples.columns, np.ndarray) else np.stack(samples.columns, axis=1)
    turned = DataTable(rows, None if index is None else list(index), table.headers and samples.headers)
    return turned, rest, tuple(notes) if dropped else ()


def _names_column(
    column: ColumnAt, headers: Sequence[Hashable], kept: Sequence[int], categories: bool
) -> int | None:
    """The first of some columns, if it names the rows: its cells are distinct, and mostly unlike the rest."""
    if len(kept) < 2:
        return None
    if str(headers[kept[0]]) in tables.ROW_NAME_HEADERS:
        return kept[0]
    first = column(kept[0])
    if not tables.are_distinct(first):
        return None
    others = [column(place) for place in kept[1 : tables.COMPARED_COLUMNS]]
    seen = {entries.meaning(cell) for other in others for cell in set(other.tolist())}
    values = list(map(entries.meaning, first.tolist()))
    unlike = [isinstance(value, str) and value not in seen for value in values]
    if not categories and (len(values) < 3 or all(map(entries.is_binary_cell, first)) or not any(unlike)):
        unlike = [not entries.is_binary_cell(value) and value not in seen for value in values]
    is_count = tables.has_row_names(DataTable([first, *others]), categories)
    return kept[0] if is_count or 2 * sum(unlike) >= len(values) else None


def _is_foreign(column: Column) -> bool:
    """Whether a column holds text, fractions or more than two codes."""
    numbers = entries.numbers(column).astype(float)
    values = np.unique(numbers[~np.isnan(numbers)])
    return len(values) > 2 or not all(value.is_integer() for value in values.tolist())


def _refuse_notes(column: ColumnAt, headers: Sequence[Hashable], kept: list[int]) -> None:
    """After transposing, a column of notes would spoil every variable, and could no longer be named."""
    ends = sorted({*kept[: tables.COMPARED_COLUMNS], *kept[-tables.COMPARED_COLUMNS :]})
    foreign = [place for place in ends if _is_foreign(column(place))]
    notes = [k for k in foreign if 2 * sum(map(entries.is_binary_cell, column(k))) < len(column(k))]
    if notes and 2 * len(foreign) <= len(ends):
        found = [str(headers[place]) for place in notes]
        raise InputError(
            f"The variables are the rows, but the columns {listed(map(repr, found))} are no samples. "
            f"Leave them out with {entries.option('exclude', found)}."
        )

"""Mappings, Series and data frames, matched to the variables by label. pandas is never imported.

A label matches the name that is its text. Whole numbers that are not all names are indices. Arrays and
lists have no labels, and pass through unchanged.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from infogeo.checks import listed
from infogeo.errors import InputError
from infogeo.models.validation import checked_names, positions_of

Names = tuple[str, ...]
NamesLike = Iterable[object] | None


def labels_of(values: object) -> list[Hashable] | None:
    """The keys of a mapping, or the labels of the rows of a Series or data frame."""
    if isinstance(values, Mapping):
        return list(values)
    index = getattr(unwrapped(values), "index", None)
    return None if index is None or callable(index) else list(index)


def matrix_labels(values: object) -> list[Hashable] | None:
    """The variables of a square data frame: its columns, or its rows if only those have names."""
    columns, rows = getattr(unwrapped(values), "columns", None), labels_of(values)
    if columns is None:
        return None
    return rows if rows is not None and list(columns) == list(range(len(rows))) else list(columns)


def are_whole(labels: Iterable[Hashable]) -> bool:
    return all(issubclass(kind, Integral) for kind in set(map(type, labels)))


def are_indices(labels: Sequence[Any], size: int) -> bool:
    """Whether every label is a whole number from 0 to ``size`` − 1."""
    return are_whole(labels) and min(labels, default=0) >= 0 and max(labels, default=-1) < size


def names_from(labels: Sequence[Hashable] | None) -> Names | None:
    """The names that labels give their variables. The numbers 0 … N − 1, in any order, give none.

    >>> names_from(["b", "a"]), names_from([2, 1]), names_from([1, 0])
    (('b', 'a'), ('2', '1'), None)
    """
    return None if labels is None or are_indices(labels, len(labels)) else checked_names(labels)


def numbered(size: int) -> Names:
    """The names of variables that were given none."""
    return tuple(map(str, range(size)))


def places(labels: Sequence[Any], names: Sequence[str], what: str, *, whole: bool = True) -> list[int]:
    """The index of each label's variable. With ``whole``, every variable must have its label.

    >>> places(["b", "a"], ("a", "b"), "fields"), places([1, 0], ("a", "b"), "fields")
    ([1, 0], [1, 0])
    """
    index = positions_of(names)
    unknown = [label for label in labels if str(label) not in index]
    if not unknown:
        found = [index[str(label)] for label in labels]
    elif are_indices(labels, len(names)):
        found = [int(label) for label in labels]
    else:
        raise InputError(
            f"{what} has labels that match nothing: {listed(map(repr, unknown))}. They must be among "
            f"{listed(map(repr, names), 12)}, or all be indices from 0."
        )
    counts = Counter(found)
    if len(counts) < len(found):
        raise InputError(f"{what} has the label {names[counts.most_common(1)[0][0]]!r} twice. Keep one.")
    if whole and len(found) < len(names):
        absent = (repr(name) for place, name in enumerate(names) if place not in counts)
        raise InputError(f"{what} has no entry for {listed(absent)}. Give one for each.")
    return found


def vector(values: object, names: Sequence[str], what: str, *, absent: object = ...) -> Any:
    """The entries of a mapping or Series, or the rows of a data frame, as a list in the order of ``names``.

    ``absent``, if given, stands for the entries that a mapping leaves out.

    >>> vector({"b": 2.0}, ("a", "b"), "fields", absent=0.0)
    [0.0, 2.0]
    """
    labels = labels_of(values)
    if labels is None:
        return values
    entries = [values[label] for label in labels] if isinstance(values, Mapping) else np.asarray(values)
    ordered = [absent] * len(names)
    found = places(labels, names, what, whole=absent is ... or not isinstance(values, Mapping))
    for place, entry in zip(found, entries, strict=True):
        ordered[place] = entry
    return ordered


def matrix(values: object, names: Sequence[str], what: str) -> Any:
    """A data frame as an array whose rows and columns are both in the order of ``names``."""
    labels = matrix_labels(values)
    if labels is None:
        return values
    array = np.asarray(values)
    if array.shape[0] != array.shape[1]:
        raise InputError(
            f"{what} must be a square matrix, but has shape {array.shape}. A column of names belongs in the "
            "index: read the file with index_col=0."
        )
    own = checked_names(labels) or ()
    order = np.argsort(places(labels, names, what))
    rows = np.argsort(places(labels_of(values) or own, own, f"The index of {what}"))
    columns = np.argsort(places(list(unwrapped(values).columns), own, f"The header of {what}"))
    return array[np.ix_(rows[order], columns[order])]


def keyed(values: Any, what: str) -> Any:
    """A Series as a dictionary. Anything else is returned as it is."""
    labels = None if isinstance(values, Mapping) else labels_of(values)
    if labels is None or np.ndim(values) != 1:
        return values
    if len(set(labels)) < len(labels):
        raise InputError(f"{what} has the label {Counter(labels).most_common(1)[0][0]!r} twice. Keep one.")
    return dict(zip(labels, np.asarray(values).tolist(), strict=True))


def rows_by_label(values: Any) -> Any:
    """A data frame as a dictionary of its rows, which keep the columns' labels."""
    if not hasattr(values := unwrapped(values), "iterrows"):
        return values
    checked_names(values.index)
    return dict(values.iterrows())


def arranged(labels: Sequence[Hashable], names: NamesLike) -> tuple[Names, Names | None]:
    """The labels in the order of the variables, and the variables' names.

    ``names`` that are the labels put them in order. Others take their places.

    >>> arranged("ab", "ba"), arranged("ab", "xy")
    ((('b', 'a'), ('b', 'a')), (('a', 'b'), ('x', 'y')))
    """
    given = checked_names(names, len(labels))
    own = names_from(labels)
    order = own or numbered(len(labels))
    if given is None:
        return order, own
    if set(given) == set(order):
        return given, given
    known = set(own or ())
    moved = [name for name, label in zip(given, order, strict=True) if name in known and name != label]
    # Numbers are bound to overlap when names count from 1 and labels from elsewhere.
    if not all(map(str.isdecimal, moved)):
        raise InputError(
            f"names would give {moved[0]!r} to another variable than the one with that label. To reorder, "
            f"list exactly the labels {listed(map(repr, order), 12)}; to rename, keep their order."
        )
    return order, given


def known_as(values: object, order: Names, names: Names | None) -> Names:
    """Whichever of the two results of ``arranged`` the labels of ``values`` refer to."""
    labels = set(map(str, labels_of(values) or ()))
    return names if names is not None and not labels.issubset(order) else order


def matrix_and_vector(
    square: object, entries: object, names: NamesLike, what: tuple[str, str], *, absent: object = ...
) -> tuple[Any, Any, Names | None]:
    """A matrix and a vector in one order, and the names that they or ``names`` give the variables."""
    labels: Sequence[Hashable] | None = matrix_labels(square)
    given = checked_names(names)
    if labels is None:
        labels = labels_of(entries)
        if labels is None:
            return square, entries, given
        size = len(square) if isinstance(square, Sequence) else (*getattr(square, "shape", ()), 0)[0]
        if are_indices(labels, size):
            labels = range(size)
        elif len(labels) != size:
            if given is None:
                raise InputError(
                    f"{what[1]} has {len(labels)} labels, but {what[0]} has {size} rows and no labels. "
                    "Say which row is which with names=."
                )
            labels = given
    order, given = arranged(labels, given)
    ordered = vector(entries, known_as(entries, order, given), what[1], absent=absent)
    return matrix(square, order, what[0]), ordered, given


def by_name(
    variables: Iterable[Hashable], names: Sequence[str] | None, what: str
) -> dict[Hashable, Hashable]:
    """Each of some variables as its name or its index, where a whole number could be either.

    >>> by_name([10, 30], ("10", "20", "30"), "edges"), by_name([0], ("10", "20", "30"), "edges")
    ({10: '10', 30: '30'}, {0: 0})
    """
    distinct, known = list(dict.fromkeys(variables)), set(names or ())
    numbers = [int(variable) for variable in distinct if isinstance(variable, int | np.integer)]
    named = known.issuperset(map(str, numbers))
    if names is not None and named and are_indices(numbers, len(names)):
        for number in numbers:
            if names[number] != str(number):
                raise InputError(
                    f"In {what}, {number} could be the variable named '{number}', or the one at that index, "
                    f"which is named {names[number]!r}. Write the names as strings."
                )
    candidates = (variable for variable in distinct if named or not isinstance(variable, Integral))
    as_names = {variable: str(variable) for variable in candidates if str(variable) in known}
    return {variable: as_names.get(variable, variable) for variable in distinct}


def unwrapped(values: Any) -> Any:
    """An xarray ``DataArray`` as the Series or data frame that has its coordinates."""
    is_xarray = hasattr(values, "coords") and 0 < len(getattr(values, "dims", ())) < 3
    return values.to_pandas() if is_xarray else values

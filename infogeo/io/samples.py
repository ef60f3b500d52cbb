"""Samples from files."""

from collections.abc import Iterable, Set
from dataclasses import replace

import numpy as np

from infogeo.checks import listed
from infogeo.errors import InputError
from infogeo.io import foreign
from infogeo.io.arrays import read_mat, read_npy, read_npz
from infogeo.io.files import FilePath, naming
from infogeo.io.sample_tables import sample_text
from infogeo.models.data.entries import Column, blanked, meaning
from infogeo.models.data.samples import Samples, as_samples, missing_codes
from infogeo.models.data.tables import DataTable, table_of
from infogeo.models.data.transposed import transposed
from infogeo.models.validation import checked_names

NOT_SAMPLES = "This is a model, not samples. Use read_model, or `infogeo solve`."
MODEL_SUFFIXES = (".uai", ".fg")
ARCHIVE_READERS = {".npz": read_npz, ".mat": read_mat}
NOT_SMALL = -128  # Stands for a cell that one byte cannot hold.
Chosen = Iterable[int | str] | None


def read_samples(
    path: FilePath,
    *,
    columns: Iterable[int | str] | None = None,
    exclude: Iterable[int | str] | None = None,
    transpose: bool = False,
    missing: str = "refuse",
    missing_values: object = None,
    weights: object = None,
    site: str | None = None,
    names: Iterable[object] | None = None,
    header: bool | None = None,
    key: str | None = None,
) -> Samples:
    """Read samples from CSV, TSV, whitespace or unseparated digits, FASTA, ``.npy``, ``.npz`` or ``.mat``.

    Values may be 0/1, ±1, yes/no, true/false or any two numbers, and become ±1. A header gives the names, and
    a first column of row names or numbers is recognised. ``notes`` on the result lists all that was left out.

    Parameters
    ----------
    path
        The file.
    columns, exclude, transpose, missing, missing_values, weights, site, names
        As in ``as_samples``. Sequences need ``site="potts"``.
    header
        Whether a text's first row holds names. By default that is told from its cells.
    key
        The array to take from a ``.npz`` or ``.mat`` file that holds several tables.
    """
    with naming(path) as file:
        suffix, notes = file.suffix.lower(), tuple[str, ...]()
        if suffix in MODEL_SUFFIXES:
            raise InputError(NOT_SAMPLES)
        foreign.refuse_suffix(file, model=False)
        if suffix in ARCHIVE_READERS:
            data: object = _from_archive(ARCHIVE_READERS[suffix](file), key, transpose)
        elif suffix == ".npy":
            data = read_npy(file)
        else:
            absent, categories = missing_codes(missing_values), site == "potts"
            text = sample_text.read(file, header, categories, absent)
            data, exclude, notes = _from_text(text, transpose, exclude, categories, absent)
            transpose = False
        samples = as_samples(
            data,
            names=names,
            columns=columns,
            exclude=exclude,
            transpose=transpose,
            missing=missing,
            missing_values=missing_values,
            weights=weights,
            site=site,
        )
    return replace(samples, notes=notes + samples.notes)


def _from_archive(arrays: dict[str, Column], key: str | None, transpose: bool) -> DataTable:
    """The table in an archive, with its array ``names`` if it has one."""
    if "infogeo_version" in arrays:
        raise InputError(NOT_SAMPLES)
    found = [name for name, array in arrays.items() if array.ndim == 2 or array.dtype.names]
    # MATLAB keeps numbers and vectors in two dimensions too.
    wide = [name for name in found if min(arrays[name].shape, default=0) > 1] or found
    if key not in found and (key is not None or len(wide) != 1):
        held = listed(f"{name!r} {array.shape}" for name, array in arrays.items()) or "nothing"
        raise InputError(f"The archive holds {held}. Name one two-dimensional array with key= (--key).")
    array = arrays[wide[0] if key is None else key]
    if array.ndim == 2 and (array.dtype.names or array.dtype.hasobject):
        raise InputError("The table is inside a struct or a cell array. Save it as a variable of its own.")
    table, names = table_of(array), arrays.get("names")
    if names is None or names.ndim != 1 or names.dtype.kind != "U":
        return table
    size = len(table.columns[0] if transpose else table.columns)
    given = checked_names(names.tolist(), size)
    return table._replace(index=given) if transpose else table._replace(headers=given)


def _from_text(
    text: sample_text.TextTable, transpose: bool, exclude: Chosen, categories: bool, absent: Set[float | str]
) -> tuple[DataTable, Chosen, tuple[str, ...]]:
    """The cells with samples as rows, the variables to exclude, and notes.

    The table is transposed while it is still codes, since a long recording has too many columns for a list.
    """
    texts = np.array(text.vocabulary, dtype=object)
    values = np.array([_small(meaning(cell)) for cell in text.vocabulary], dtype=np.int8)
    headers = text.header and [name or (str(k) if k else "") for k, name in enumerate(text.header)]
    table, notes = DataTable(text.codes.T, headers), text.notes
    if transpose:
        table, exclude, more = transposed(table, lambda row: blanked(texts[row], absent), exclude, categories)
        notes += more
    numbers = values[table.columns]
    if numbers.min(initial=0) > NOT_SMALL:
        return table._replace(columns=numbers), exclude, notes
    columns = [texts[table.columns[k]] if NOT_SMALL in small else small for k, small in enumerate(numbers)]
    return table._replace(columns=columns), exclude, notes


def _small(value: float | str) -> int:
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 128 else NOT_SMALL

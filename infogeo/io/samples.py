"""Samples from files."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from infogeo.errors import InputError
from infogeo.io import sample_text
from infogeo.io.arrays import read_npy, read_npz
from infogeo.io.files import FilePath, naming, read_text
from infogeo.models.cells import is_binary_cell, listed, meaning
from infogeo.models.samples import ROW_NAME_HEADERS, Samples, as_samples
from infogeo.models.validation import checked_names

NOT_SAMPLES = "This is a model, not samples. Use read_model, or `infogeo solve`."
MODEL_SUFFIXES = (".uai", ".fg")
OTHER_SUFFIXES = (".xlsx", ".xls", ".ods", ".mat", ".rds", ".rdata", ".parquet", ".h5", ".pkl", ".sav")


def read_samples(
    path: FilePath,
    *,
    columns: Iterable[int | str] | None = None,
    exclude: Iterable[int | str] | None = None,
    transpose: bool = False,
    missing: str = "refuse",
    weights: Any = None,
    site: str | None = None,
    names: Iterable[Any] | None = None,
    header: bool | None = None,
    key: str | None = None,
) -> Samples:
    """Read samples from CSV, TSV, whitespace or unseparated digits, or from ``.npy`` or ``.npz``.

    Values may be 0/1, ±1, yes/no or true/false, in any letter case, and become ±1. A header gives the
    names, and a first column of row names is recognised. ``notes`` on the result lists all that was left out.

    Parameters
    ----------
    path
        The file.
    columns, exclude
        The variables to keep, in this order, and those to leave out: names, or indices from 0.
    transpose
        Whether the variables are the rows.
    missing
        ``"refuse"``, or ``"drop"`` to leave out every sample with a missing value.
    weights
        How many times each sample counts: a vector, or the name of a column.
    site
        ``"potts"`` reads each distinct value of a column as a state.
    names
        The variables' names, in place of the file's.
    header
        Whether a text's first row holds names. By default that is told from its cells.
    key
        The array to take from a ``.npz`` file that holds several tables.
    """
    with naming(path) as file:
        suffix, notes = file.suffix.lower(), tuple[str, ...]()
        if suffix in MODEL_SUFFIXES:
            raise InputError(NOT_SAMPLES)
        if suffix in OTHER_SUFFIXES:
            raise InputError(f"{suffix} files are not read. Save the table as CSV or .npy.")
        if suffix == ".npz":
            data, found = _from_archive(file, key)
        elif suffix == ".npy":
            data, found = _by_field(read_npy(file)), None
        else:
            table = sample_text.parse(read_text(file), header, site == "potts")
            data, found = _from_text(table, transpose, site == "potts"), None
            notes, transpose = table.notes, False
        samples = as_samples(
            data,
            names=found if names is None else names,
            columns=columns,
            exclude=exclude,
            transpose=transpose,
            missing=missing,
            weights=weights,
            site=site,
        )
    return replace(samples, notes=notes + samples.notes)


def _from_archive(path: Path, key: str | None) -> tuple[Any, list[str] | None]:
    """The table in an archive, and its array ``names`` if it has one."""
    arrays = read_npz(path)
    if "infogeo_version" in arrays:
        raise InputError(NOT_SAMPLES)
    tables = [name for name, array in arrays.items() if array.ndim == 2 or array.dtype.names]
    if key not in tables and (key is not None or len(tables) != 1):
        held = listed(f"{name!r} {array.shape}" for name, array in arrays.items()) or "nothing"
        raise InputError(f"The archive holds {held}. Name one two-dimensional array with key= (--key).")
    names = arrays.get("names")
    found = names.tolist() if names is not None and names.ndim == 1 and names.dtype.kind == "U" else None
    return _by_field(arrays[tables[0] if key is None else key]), found


def _by_field(array: NDArray[Any]) -> Any:
    return {name: array[name] for name in array.dtype.names} if array.dtype.names else array


def _from_text(table: sample_text.TextTable, transpose: bool, categories: bool) -> Any:
    """The cells with samples as rows: one array, or a dictionary of columns if they have names."""
    texts = np.array(table.vocabulary, dtype=object)
    values = np.array([value if value in (-1, 0, 1) else 2 for value in map(meaning, texts)], dtype=np.int8)

    def decoded(codes: NDArray[Any]) -> NDArray[Any]:
        numbers = values[codes]
        return numbers if numbers.max(initial=0) < 2 else texts[codes]

    codes, header = table.codes, table.header
    if transpose:
        first, others = texts[codes[:, 0]].tolist(), set(texts[codes[:, 1:100]].flat)
        named = bool(header and header[0] in ROW_NAME_HEADERS) or _are_names(first, others, categories)
        codes, header = (codes[:, 1:].T, first) if named else (codes.T, None)
    if header is None:
        return decoded(codes)
    labels = [name or (str(place) if place else "") for place, name in enumerate(header)]
    return dict(zip(checked_names(labels) or (), map(decoded, codes.T), strict=True))


def _are_names(cells: list[str], others: set[str], categories: bool) -> bool:
    """Whether the first cells of the rows are distinct, and mostly unlike the ``others``."""
    unlike = [isinstance(meaning(cell), str) and cell not in others for cell in cells]
    if not categories and (len(cells) < 3 or all(map(is_binary_cell, cells)) or not any(unlike)):
        unlike = [not is_binary_cell(cell) for cell in cells]
    return len(set(cells)) == len(cells) and 2 * sum(unlike) >= len(cells)

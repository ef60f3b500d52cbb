"""A fit as a table of its strongest couplings."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from infogeo.errors import InputError
from infogeo.forward.tables import Table
from infogeo.models.ising import Ising
from infogeo.models.potts import Potts
from infogeo.models.validation import Array

if TYPE_CHECKING:
    from infogeo.inverse.result import Fit


def coupling_values(model: Ising | Potts) -> Array:
    """J for spins. For Potts sites, the root mean square of each table in the zero-sum gauge."""
    if isinstance(model, Ising):
        return model.dense()
    matrix = np.zeros((model.size, model.size))
    for (i, j), table in model.couplings.items():
        if not np.isfinite(table).all():
            raise InputError(f"The coupling {(i, j)} forbids some states, so it has no finite strength.")
        table = table - table.mean(axis=0)
        matrix[i, j] = matrix[j, i] = np.sqrt(np.mean((table - table.mean(axis=1, keepdims=True)) ** 2))
    return matrix


def fit_table(fitted: Fit, listed: int) -> Table:
    """How the fit was made, its ``listed`` strongest couplings, and its notes."""
    values, names, spins = coupling_values(fitted.model), fitted.model.names, isinstance(fitted.model, Ising)
    first, second = np.triu(values, 1).nonzero()
    sizes = -np.abs(values[first, second])
    strongest = np.argpartition(sizes, listed)[:listed] if len(sizes) > listed else np.arange(len(sizes))
    strongest = strongest[np.lexsort((strongest, sizes[strongest]))]
    columns = {"J" if spins else "strength": values}
    if spins and fitted.has_standard_errors:
        columns["standard error"] = fitted.standard_errors.couplings
    rows = [
        [names[i], names[j], *(f"{column[i, j]:.4f}" for column in columns.values())]
        for i, j in zip(first[strongest], second[strongest], strict=True)
    ]
    rest = [f"These are the {listed} strongest of {len(sizes):,} couplings."] if len(sizes) > listed else []
    title, *notes = fitted.summary()
    return Table(title, ["variable", "variable", *columns], rows, (2, 3), [*rest, *notes])

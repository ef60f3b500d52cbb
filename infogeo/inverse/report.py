"""A fit as a table of its strongest couplings."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from infogeo.errors import InputError
from infogeo.models.ising import Ising
from infogeo.models.potts import Potts
from infogeo.models.validation import Array, Indices
from infogeo.table import Table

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


def noise_floors(fitted: Fit, first: Indices, second: Indices) -> Array:
    """The strength that sampling noise alone would give these pairs of Potts variables.

    If two variables are independent, the entry for a cell that expects n counts has the variance 1/n. A prior
    that is worth k counts lowers that to n/(n + k)².
    """
    moments, floors = fitted.moments, []
    # l1 pulls an entry of size 1/2, as noise makes in a sparse cell, as hard as a penalty of twice its size.
    prior, spans = (fitted.penalty + 2 * fitted.l1) / 4 + fitted.pseudocount, moments.spans
    for i, j in zip(first, second, strict=True):
        counts = moments.count * np.outer(moments.means[spans[i]], moments.means[spans[j]])
        kept = np.prod(1 - 1 / np.array(counts.shape))  # The zero-sum gauge removes the rest.
        floors.append(np.sqrt(kept * np.mean(counts / np.maximum(counts + prior, 1e-300) ** 2)))
    return np.array(floors)


def fit_table(fitted: Fit, listed: int) -> Table:
    """How the fit was made, its ``listed`` strongest couplings, and its notes."""
    values, names, spins = coupling_values(fitted.model), fitted.model.names, isinstance(fitted.model, Ising)
    first, second = np.triu(values, 1).nonzero()
    sizes = -np.abs(values[first, second])
    strongest = np.argpartition(sizes, listed)[:listed] if len(sizes) > listed else np.arange(len(sizes))
    strongest = strongest[np.lexsort((strongest, sizes[strongest]))]
    ends = first[strongest], second[strongest]
    columns = {"J" if spins else "strength": values[ends]}
    if not spins:
        columns["noise floor"] = noise_floors(fitted, *ends)
    elif fitted.has_standard_errors:
        columns["standard error"] = fitted.standard_errors.couplings[ends]
    rows = [
        [names[i], names[j], *(f"{number:.4f}" for number in numbers)]
        for i, j, *numbers in zip(*ends, *columns.values(), strict=True)
    ]
    rest = [f"These are the {listed} strongest of {len(sizes):,} couplings."] if len(sizes) > listed else []
    title, *notes = fitted.summary()
    return Table(title, ["variable", "variable", *columns], rows, (2, 3), [*rest, *notes])

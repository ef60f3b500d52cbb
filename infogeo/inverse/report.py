"""The strengths of a model's couplings, and what sampling noise alone would make of them."""

import numpy as np

from infogeo.errors import InputError
from infogeo.models.data.moments import SiteMoments
from infogeo.models.ising import Ising
from infogeo.models.potts import Potts
from infogeo.models.validation import Array, Indices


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


def noise_floors(moments: SiteMoments, prior: float, first: Indices, second: Indices) -> Array:
    """The strength that sampling noise alone would give these pairs of Potts variables.

    If two variables are independent, the entry for a cell that expects n counts has the variance 1/n. A prior
    that is worth k = ``prior`` counts lowers that to n/(n + k)².
    """
    spans, floors = moments.spans, []
    for i, j in zip(first, second, strict=True):
        counts = (moments.count or 0) * np.outer(moments.means[spans[i]], moments.means[spans[j]])
        kept = np.prod(1 - 1 / np.array(counts.shape))  # The zero-sum gauge removes the rest.
        floors.append(np.sqrt(kept * np.mean(counts / np.maximum(counts + prior, 1e-300) ** 2)))
    return np.array(floors)


def strongest_pairs(values: Array, listed: int) -> tuple[tuple[Indices, Indices], int]:
    """The ends of the ``listed`` largest couplings, in order, and the number that are not zero."""
    first, second = np.triu(values, 1).nonzero()
    sizes = -np.abs(values[first, second])
    strongest = np.argpartition(sizes, listed)[:listed] if len(sizes) > listed else np.arange(len(sizes))
    strongest = strongest[np.lexsort((strongest, sizes[strongest]))]
    return (first[strongest], second[strongest]), len(sizes)

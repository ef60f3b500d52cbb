"""The divergence of data from independence, split by the order of the interactions.

Let p_k be the distribution of largest entropy with the data's marginals of every k variables: the
m-projection on the family of order k. By Pythagoras, D(data‖p_1) = Σ_k D(p_k‖p_{k−1}), and each term is a
drop in entropy.
"""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from infogeo.checks import require_count
from infogeo.errors import InputError
from infogeo.geometry.coordinates import log_probabilities
from infogeo.geometry.manifold.family import MAX_CELLS, ExponentialFamily
from infogeo.geometry.manifold.matching import Slice
from infogeo.geometry.manifold.model_families import potts_family, require_enumerable, spin_family
from infogeo.models.base import Model
from infogeo.models.data.samples import as_samples
from infogeo.models.validation import Array
from infogeo.progress import track
from infogeo.table import Table

# By default, orders past the second are split off while their families stay this small.
QUICK_DIMENSION, QUICK_CELLS = 1100, 2**28
RESOLUTION = 1e-9  # Of an entropy that Newton's method finds as a limit at the boundary.
ORDINALS = {1: "independent", 2: "pairwise", 3: "third order", 4: "fourth order"}


@dataclass(frozen=True, eq=False, repr=False)
class Decomposition:
    """What ``decompose`` returns. All values are in nats.

    Attributes
    ----------
    entropies
        S(p_0), S(p_1), …, up to the highest order split off. p_0 is uniform, and p_1 independent.
    entropy
        That of the data.
    parameters
        For each order from 0, the number of parameters that it adds, up to that of all the variables.
    count
        The number of samples, or ``None`` for a model.
    """

    entropies: tuple[float, ...]
    entropy: float
    parameters: tuple[int, ...]
    count: float | None

    @property
    def divergences(self) -> dict[int, float]:
        """D(p_k‖p_{k−1}) for each order k from 1."""
        return dict(enumerate((-np.diff(self.entropies) + 0).tolist(), start=1))

    @property
    def remainder(self) -> float:
        """The divergence of the data from the last p_k: all higher orders together."""
        return self.entropies[-1] - self.entropy

    @property
    def multi_information(self) -> float:
        """D(data‖p_1): the sum of the remainder and every order from 2."""
        return self.entropies[1] - self.entropy

    def parts(self) -> list[tuple[str, float, int]]:
        """Each order's name, divergence and number of parameters, and then any remainder's."""
        found = [(ORDINALS.get(k, f"order {k}"), d, self.parameters[k]) for k, d in self.divergences.items()]
        if left := sum(self.parameters[len(self.entropies) :]):
            found.append((f"order {len(self.entropies)} and up", self.remainder, left))
        return found

    def table(self) -> Table:
        """Each order's divergence, and its share of the multi-information."""
        header, total = ["interactions", "parameters", "divergence", "share"], self.multi_information
        rows = [
            [name, f"{added:,}", f"{value:.6f}", f"{value / total:.1%}" if k and total > RESOLUTION else ""]
            for k, (name, value, added) in enumerate(self.parts())
        ]
        notes = []
        if self.count is not None:
            header.append("by chance")
            for row, (_, _, added) in zip(rows, self.parts(), strict=True):
                row.append(f"{added / (2 * self.count):.6f}" if added < self.count else "too few samples")
            notes.append(
                f"By chance: parameters / (2 × {self.count:,.10g} samples), what an absent order shows on "
                "average if the samples are independent and no pattern is rare."
            )
        title = f"Entropy {self.entropy:.6f}, multi-information {total:.6f}, in nats"
        return Table(title, header, rows, range(1, len(header)), notes)

    def __repr__(self) -> str:
        return str(self.table())

    def _repr_html_(self) -> str:
        return self.table().html()


def decompose(data: object, order: int | None = None, **reading: Any) -> Decomposition:
    """How much of the structure in data is independent, pairwise, of third order and so on.

    Patterns that never occur need no pseudocount: the entropies are then limits at the boundary.

    Parameters
    ----------
    data
        Samples in any form that ``as_samples`` takes, or a model.
    order
        The highest order to split off. The default is every order for up to 10 spins, and otherwise as
        many as are quick. What is left is the ``remainder``.
    **reading
        The options of ``as_samples``, such as ``weights``, ``columns`` and ``site="potts"``.

    Examples
    --------
    >>> parity = decompose([[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]])
    >>> {order: round(value, 6) for order, value in parity.divergences.items()}
    {1: 0.0, 2: 0.0, 3: 0.693147}
    """
    probabilities, sizes, count = _distribution(data, reading)
    parameters = tuple(reduce(np.convolve, ([1, size - 1] for size in sizes), np.ones(1, dtype=int)).tolist())
    wanted = _quick_order(sizes, parameters) if order is None else require_count(order, "order")
    orders = range(1, min(wanted + 1, len(sizes)))
    families = [spin_family(len(sizes), k) if set(sizes) == {2} else potts_family(sizes, k) for k in orders]
    seen = probabilities[probabilities > 0]
    entropy, entropies = float(-seen @ np.log(seen)) + 0, [float(np.log(len(probabilities)))]
    for family in track(families, "Projecting on each order"):
        exhausted = entropies[-1] - entropy < RESOLUTION
        found = entropy if exhausted else _largest_entropy(family, probabilities)
        # The true values are ordered so. Only the last digits of a limit can stray.
        entropies.append(entropy if found - entropy < RESOLUTION else min(found, entropies[-1]))
    if wanted >= len(sizes):
        entropies.append(entropy)
    return Decomposition(tuple(entropies), entropy, parameters, count)


def _distribution(data: object, reading: dict[str, Any]) -> tuple[Array, list[int], float | None]:
    """The probability of every state, the sizes of the variables that vary, and the number of samples."""
    if isinstance(data, Model):
        if reading:
            raise InputError(f"{next(iter(reading))}= applies to samples, not to a model.")
        return np.exp(log_probabilities(data)), [size for size in data.states.tolist() if size > 1], None
    samples = as_samples(data, **reading)
    sizes = samples.states.tolist()
    require_enumerable(sizes)
    strides = np.cumprod([1, *sizes[:0:-1]])[::-1]
    columns = zip(strides, samples.values.T, strict=True)
    states = sum(stride * np.maximum(column, 0) for stride, column in columns)
    counts = np.bincount(states, samples.weights, int(np.prod(sizes)))
    return counts / counts.sum(), [size for size in sizes if size > 1], samples.count


def _quick_order(sizes: list[int], parameters: tuple[int, ...]) -> int:
    cells = QUICK_CELLS if set(sizes) == {2} else MAX_CELLS // 16
    dimensions = np.cumsum(parameters) - 1
    quick = (dimensions <= QUICK_DIMENSION) & (dimensions * sum(parameters) <= cells)
    return max(2, int(quick.sum()) - 1)


def _largest_entropy(family: ExponentialFamily, probabilities: Array) -> float:
    whole = Slice(family, family.origin.theta, np.arange(family.dimension))
    return float(whole.search(family.sums.first(probabilities)).entropy[0])

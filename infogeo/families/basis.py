"""Sums over the states of a family that is small enough to enumerate, by a table or by a fast transform.

A product of two statistics is again a product of one function for each site. So one fast transform of
the probabilities, Walsh's for spins, gives every moment that the metric needs.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from math import prod

import numpy as np
from numpy.typing import NDArray

from infogeo.errors import TooLargeError
from infogeo.models.validation import Array, Indices
from infogeo.progress import interruptible

MAX_STATES = 2**24
MAX_PARAMETERS = 4000
MAX_SITES = 1000  # Sites with a single state add no states, but each adds a pass over the metric.
BLOCK_STATES = 32  # Larger blocks take fewer passes, but more multiplications in each.
SMALLEST_EXPONENT = -600.0  # A floor on log-weights that keeps subnormal numbers, which are slow, away.
MOMENT_NOISE = 4 * float(np.finfo(float).eps)  # The error of a variance that is a difference of moments.
# Rows are the functions 1 and s of a spin, and columns its states −1 and +1.
SPIN_FUNCTIONS = np.array([[1.0, 1.0], [-1.0, 1.0]])


def transform(rows: Array, blocks: Iterable[Array]) -> Array:
    """A vector, or each row, times the Kronecker product of the blocks.

    >>> transform(np.array([1.0, 0.0, 0.0, 2.0]), [SPIN_FUNCTIONS] * 2)
    array([ 3., -1., -1.,  3.])
    """
    leading = rows.shape[:-1]
    for block in blocks:
        # Each product transforms the first site's axis and moves it to the end.
        rows = rows.reshape(*leading, len(block), -1).swapaxes(-1, -2) @ block
    return rows.reshape(*leading, -1)


def grouped(sites: Iterable[Array], most: int) -> tuple[Array, ...]:
    """The sites' matrices multiplied into blocks of up to ``most`` rows, for fewer passes over memory."""
    blocks: list[Array] = [np.ones((1, 1))]
    for site in sites:
        if len(blocks[-1]) * len(site) <= most:
            blocks[-1] = np.kron(blocks[-1], site).astype(float)
        else:
            blocks.append(site)
    return tuple(blocks)


@dataclass(frozen=True, eq=False)
class TableSums:
    """Sums over a table T with a row for each state. Centring first keeps tiny variances accurate."""

    table: Array

    @property
    def noise(self) -> Array:
        """The rounding error of each variance that is tiny: the square of that of the centre."""
        return (MOMENT_NOISE * np.abs(self.table).max(axis=0)) ** 2

    def values(self, direction: Array) -> Array:
        """direction · T(x), for each state x."""
        return self.table @ direction

    def first(self, weights: Array) -> Array:
        """Σ_x weights(x) T(x)."""
        return weights @ self.table

    def second(self, weights: Array, centre: Array) -> Array:
        """Σ_x weights(x) (T(x) − centre)(T(x) − centre)ᵀ."""
        centred = self.table - centre
        seconds = 1e-10 * centred.size * len(centre)
        products = interruptible("Summing over states", lambda: (centred.T * weights) @ centred, seconds)
        return (products + products.T) / 2


@dataclass(frozen=True, eq=False)
class ProductBasis:
    """Sums over the states of p(x) ∝ exp(θ·T(x)), with no table of T.

    Attributes
    ----------
    blocks
        The Kronecker factors of the matrix whose rows are the basis functions and columns the states.
    statistics
        The row of each statistic T_a.
    products, compatible
        The row of T_a T_b, and whether that product is not identically zero.
    """

    blocks: tuple[Array, ...]
    statistics: Indices
    products: Indices
    compatible: NDArray[np.bool_] | bool = True

    @property
    def states(self) -> int:
        """The number of joint states."""
        return prod(map(len, self.blocks))

    @property
    def noise(self) -> Array:
        """The rounding error of each variance."""
        return np.full(len(self.statistics), MOMENT_NOISE)

    def values(self, direction: Array) -> Array:
        """direction · T(x) for each state x, of one direction or of each row."""
        coefficients = np.zeros((*direction.shape[:-1], self.states))
        coefficients[..., self.statistics] = direction
        return transform(coefficients, self.blocks)

    def first(self, weights: Array) -> Array:
        """Σ_x weights(x) T(x)."""
        return self._moments(weights)[self.statistics]

    def second(self, weights: Array, centre: Array) -> Array:
        """Σ_x weights(x) (T(x) − centre)(T(x) − centre)ᵀ."""
        moments = self._moments(weights)
        cross = np.outer(moments[self.statistics] - moments[0] * centre / 2, centre)
        return moments[self.products] * self.compatible - (cross + cross.T)

    def evaluate(self, parameters: Array) -> tuple[Array, Array, Array]:
        """ln Z, the expectations of T and the Fisher metric, for each row of ``parameters``."""
        weights = self.values(parameters)
        top = weights.max(axis=1, keepdims=True)
        weights -= top
        np.exp(np.maximum(weights, SMALLEST_EXPONENT, out=weights), out=weights)
        sums = self._moments(weights)
        total = sums[:, :1]
        means = sums[:, self.statistics] / total
        metric = sums[:, self.products] * self.compatible / total[:, None]
        metric -= means[:, :, None] * means[:, None, :]
        return (top + np.log(total))[:, 0], means, metric

    def _moments(self, weights: Array) -> Array:
        return transform(weights, [block.T for block in self.blocks])


Sums = TableSums | ProductBasis


def spin_basis(size: int, scopes: Sequence[Sequence[int]]) -> ProductBasis:
    """The spins, and then the product of those in each scope."""
    masks = np.array([sum(1 << (size - 1 - i) for i in scope) for scope in (*zip(range(size)), *scopes)])
    return ProductBasis(grouped([SPIN_FUNCTIONS] * size, BLOCK_STATES), masks, masks[:, None] ^ masks)


@lru_cache(maxsize=32)
def complete_basis(size: int) -> ProductBasis:
    """The statistics s_i, and then s_i s_j for all i < j in lexicographic order."""
    return spin_basis(size, list(combinations(range(size), 2)))


def potts_basis(states: Sequence[int], pairs: Sequence[Sequence[int]]) -> ProductBasis:
    """The indicators of each site's states from 1 on, and then their products for the given pairs."""
    singles = [np.outer(np.arange(1, count), np.arange(len(states)) == i) for i, count in enumerate(states)]
    doubles = [(singles[i][:, None] + singles[j]).reshape(-1, len(states)) for i, j in pairs]
    required = np.concatenate([*singles, *doubles])
    shape = len(required), len(required)
    products, compatible = np.zeros(shape, np.intp), np.ones(shape, bool)
    for count, column in zip(states, required.T, strict=True):
        low, high = np.minimum.outer(column, column), np.maximum.outer(column, column)
        products, compatible = products * count + high, compatible & ((low == 0) | (low == high))
    sites = [np.vstack([np.ones(count), np.eye(count)[1:]]) for count in states]
    return ProductBasis(grouped(sites, BLOCK_STATES), products.diagonal(), products, compatible)


def require_small(states: Sequence[int], parameters: int) -> None:
    """Refuse to fit a family that cannot be enumerated."""
    if len(states) >= MAX_SITES or prod(states) > MAX_STATES or parameters > MAX_PARAMETERS:
        raise TooLargeError(
            f"An exact fit would need 2^{np.log2(states).sum():.0f} states and {parameters:,} parameters; "
            f"the limits are 2^{np.log2(MAX_STATES):.0f} and {MAX_PARAMETERS:,}. Use Pseudolikelihood()."
        )

"""Pairwise exponential families small enough to enumerate, with their Fisher metric.

A product of two statistics is again a product of one function for each site. So one fast transform of
the probabilities, Walsh's for spins, gives every moment that the metric needs.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import prod
from typing import Any

import numpy as np

from infogeo.errors import TooLargeError
from infogeo.models.validation import Array, Indices

MAX_STATES = 2**24
MAX_PARAMETERS = 4000
BLOCK_STATES = 32


@dataclass(frozen=True, eq=False)
class Family:
    """p(x) ∝ exp(θ·T(x)), for many θ at once.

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
    compatible: Any = True

    @property
    def states(self) -> int:
        """The number of joint states."""
        return prod(map(len, self.blocks))

    def evaluate(self, parameters: Array) -> tuple[Array, Array, Array]:
        """ln Z, the expectations of T and the Fisher metric, for each row of ``parameters``."""
        weights = np.zeros((len(parameters), self.states))
        weights[:, self.statistics] = parameters
        weights = transform(weights, self.blocks)
        top = weights.max(axis=1, keepdims=True)
        weights -= top
        # The floor keeps subnormal numbers, which are slow, out of the products.
        np.exp(np.maximum(weights, -600, out=weights), out=weights)
        sums = transform(weights, [block.T for block in self.blocks])
        total = sums[:, :1]
        means = sums[:, self.statistics] / total
        metric = sums[:, self.products] * self.compatible / total[:, None]
        metric -= means[:, :, None] * means[:, None, :]
        return (top + np.log(total))[:, 0], means, metric


def spin_family(size: int, first: Indices, second: Indices) -> Family:
    """The statistics s_i, and then s_i s_j for the given pairs."""
    _require_small([2] * size, size + len(first))
    bits = 1 << np.arange(size)[::-1]
    statistics = np.concatenate([bits, bits[first] ^ bits[second]])
    site = np.array([[1.0, 1.0], [-1.0, 1.0]])
    return Family(_grouped([site] * size), statistics, statistics[:, None] ^ statistics)


@lru_cache(maxsize=32)
def complete_family(size: int) -> Family:
    """The statistics s_i, and then s_i s_j for all i < j in lexicographic order."""
    return spin_family(size, *np.triu_indices(size, 1))


def potts_family(states: Sequence[int], first: Indices, second: Indices) -> Family:
    """The indicators of each site's states from 1 on, and then their products for the given pairs."""
    free = np.array(states) - 1
    _require_small(states, int(free.sum() + free[first] @ free[second]))
    singles = [np.outer(np.arange(1, count), np.arange(len(states)) == i) for i, count in enumerate(states)]
    pairs = [
        (singles[i][:, None] + singles[j]).reshape(-1, len(states))
        for i, j in zip(first, second, strict=True)
    ]
    required = np.concatenate([*singles, *pairs])
    products, compatible = np.zeros((len(required),) * 2, dtype=np.intp), np.True_
    for count, column in zip(states, required.T, strict=True):
        low, high = np.minimum.outer(column, column), np.maximum.outer(column, column)
        products, compatible = products * count + high, compatible & ((low == 0) | (low == high))
    sites = [np.vstack([np.ones(count), np.eye(count)[1:]]) for count in states]
    return Family(_grouped(sites), products.diagonal(), products, compatible)


def is_small(states: Sequence[int], parameters: int) -> bool:
    """Whether such a family can be enumerated."""
    return len(states) < 1000 and prod(map(int, states)) <= MAX_STATES and parameters <= MAX_PARAMETERS


def _require_small(states: Sequence[int], parameters: int) -> None:
    if not is_small(states, parameters):
        raise TooLargeError(
            f"An exact fit would need 2^{np.log2(states).sum():.0f} states and {parameters:,} parameters; "
            f"the limits are 2^{np.log2(MAX_STATES):.0f} and {MAX_PARAMETERS:,}. Use Pseudolikelihood()."
        )


def _grouped(sites: Sequence[Array]) -> tuple[Array, ...]:
    """The sites' matrices multiplied into blocks of a size at which matrix products run well."""
    blocks: list[Any] = [np.ones((1, 1))]
    for site in sites:
        if len(blocks[-1]) * len(site) <= BLOCK_STATES:
            blocks[-1] = np.kron(blocks[-1], site)
        else:
            blocks.append(site)
    return tuple(blocks)


def transform(rows: Array, blocks: Sequence[Array]) -> Array:
    """Each row times the Kronecker product of the blocks. Each pass moves the leading axis to the end."""
    for block in blocks:
        rows = rows.reshape(len(rows), len(block), -1).transpose(0, 2, 1) @ block
    return rows.reshape(len(rows), -1)

"""Spins and Potts variables alike as 0/1 units x, with the log-weight b·x + xᵀWx/2.

A spin is one unit, which is on in its rarer state. A Potts variable has a unit for each state.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from infogeo.graphs.pairs import Pairs
from infogeo.inverse.indicators import Indicators, indicator_encoder
from infogeo.inverse.prior import Prior
from infogeo.models.data.moments import Moments
from infogeo.models.ising import Ising
from infogeo.models.potts import Potts
from infogeo.models.validation import Array, Indices

States = NDArray[np.int8]


class Energy(NamedTuple):
    """b, and the symmetric matrix W."""

    biases: Array
    weights: Array


@dataclass(frozen=True, eq=False)
class Units:
    """The data's moments as those of units. A state is 0 or 1 for a spin, and a Potts state's number.

    ``sites`` holds the variables that may be coupled, and ``count`` the number of samples.
    """

    moments: Moments | Indicators
    sites: Pairs
    count: float

    @cached_property
    def states(self) -> Indices:
        """The number of states of each variable."""
        return self.moments.states if isinstance(self.moments, Indicators) else np.full(self.sites.size, 2)

    @cached_property
    def signs(self) -> Array | None:
        """The value of each spin when its unit is on, or ``None`` for Potts data."""
        return None if isinstance(self.moments, Indicators) else np.where(self.moments.means > 0, -1.0, 1.0)

    @cached_property
    def means(self) -> Array:
        return self.moments.means if self.signs is None else (1 + self.signs * self.moments.means) / 2

    @cached_property
    def common(self) -> States:
        """The commonest state of each variable."""
        if isinstance(self.moments, Indicators):
            return self.moments.commonest
        return np.zeros(len(self.means), np.int8)

    @cached_property
    def silent(self) -> States:
        """The state in which a variable is not active: −1 for a spin, and a Potts variable's commonest."""
        return self.common if self.signs is None else (self.signs < 0).view(np.int8)

    @cached_property
    def pairs(self) -> Pairs:
        """The units that may be coupled."""
        return self.moments.coupled(self.sites) if isinstance(self.moments, Indicators) else self.sites

    @cached_property
    def targets(self) -> Array:
        """The means of the units, and then the covariances of their pairs."""
        return self.listed(self.moments.means, self.moments.covariance)

    @cached_property
    def variances(self) -> Array:
        """The variance of each of those statistics in one sample, and at least that of a single count."""
        (first, second), means = self.pairs.ends, self.means
        spread, skew, covariances = means * (1 - means), 1 - 2 * means, self.targets[len(means) :]
        # With y = x − mean, y² = spread + skew·y.
        squares = spread[first] * spread[second] + skew[first] * skew[second] * covariances
        return np.maximum(np.concatenate([spread, squares - covariances**2]), 0) + 1 / self.count

    def listed(self, means: Array, covariance: Array) -> Array:
        """Moments of spins or indicators, laid out as ``targets``."""
        (first, second), signs = self.pairs.ends, self.signs
        if signs is None:
            return np.concatenate([means, covariance[first, second]])
        return (
            np.concatenate([1 + signs * means, signs[first] * signs[second] * covariance[first, second] / 2])
            / 2
        )

    def centred(self, products: Array) -> Array:
        """⟨x⟩ and ⟨y_a y_b⟩, with y measured from the data's means, given the matrix ⟨x xᵀ⟩."""
        (first, second), means, found = self.pairs.ends, self.means, products.diagonal()
        shift = found - means
        covariances = products[first, second] - found[first] * found[second]
        return np.concatenate([found, covariances + shift[first] * shift[second]])

    def model_moments(self, products: Array) -> tuple[Array, Array]:
        """The means and covariance of the spins or indicators, given the matrix ⟨x xᵀ⟩."""
        means, signs = products.diagonal(), self.signs
        covariance = products - np.outer(means, means)
        if signs is None:
            return means.copy(), covariance
        return signs * (2 * means - 1), 4 * np.outer(signs, signs) * covariance

    def errors(self, differences: Array) -> Array:
        """The root mean squares over the means and over the covariances, in standard errors of the data."""
        squares = np.split(differences**2 * self.count / self.variances, [len(self.means)], axis=-1)
        return np.sqrt(np.stack([part.sum(axis=-1) / max(part.shape[-1], 1) for part in squares], axis=-1))

    def rows(self, values: States) -> States:
        """The values of samples as states."""
        return values if self.signs is None else (values == self.signs.astype(np.int8)).view(np.int8)

    def imitations(self, count: int, random: np.random.Generator) -> States:
        """States of spins with about the data's means and covariance, for data that came as moments.

        Each unit is drawn given its linear regression on those before it (Qaqish 2003).
        """
        assert self.signs is not None
        covariance = self.moments.covariance * np.outer(self.signs, self.signs) / 4
        root = np.linalg.cholesky(covariance + np.diag(1e-3 * covariance.diagonal() + 1e-8))
        states, surprises = np.zeros((len(root), count), np.int8), np.zeros((len(root), count))
        for unit, row in enumerate(root):
            chances = self.means[unit] + row[:unit] @ surprises[:unit]
            states[unit] = random.random(count) < chances
            surprises[unit] = (states[unit] - chances) / row[unit]
        return np.ascontiguousarray(states.T)

    def prior_on_weights(self, prior: Prior) -> Prior:
        """The same prior, as a function of W. That is 4J for spins."""
        if self.signs is None:
            return prior.scaled(1 / 4)
        return Prior(prior.precision / 16, prior.l1 / 4, 4 * prior.smoothing)

    def on(self, rows: States) -> NDArray[np.float32]:
        """The units of some states."""
        return (indicator_encoder(self.states)(rows) if self.signs is None else rows).astype(np.float32)

    def centred_weights(self, weights: Array) -> Array:
        """W times the largest variance of a site. Naive mean field is convex while that is below 1."""
        return weights / 4 if self.signs is not None else self._zero_sum(self._zero_sum(weights).T) / 2

    def _zero_sum(self, rows: Array) -> Array:
        """Each row less its mean over the states of each Potts variable."""
        means = np.add.reduceat(rows, np.cumsum(self.states) - self.states, axis=1) / self.states
        return rows - means.repeat(self.states, axis=1)

    def energy(self, model: Ising | Potts) -> Energy:
        """A model's log-weight in these units."""
        if isinstance(model, Ising):
            assert self.signs is not None
            weights = model.dense() * np.outer(self.signs, self.signs)
            return Energy(2 * (self.signs * model.fields - weights.sum(axis=1)), 4 * weights)
        ends = np.cumsum(self.states)
        weights = np.zeros((ends[-1], ends[-1]))
        for (i, j), table in model.couplings.items():
            weights[ends[i] - len(table) : ends[i], ends[j] - table.shape[1] : ends[j]] = table
        # The zero-sum gauge keeps the entries small, as the prior wants them.
        weights += weights.T
        uniform = np.repeat(1 / self.states, self.states)
        return Energy(
            np.concatenate(model.fields) + weights @ uniform, self._zero_sum(self._zero_sum(weights).T)
        )

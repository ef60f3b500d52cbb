"""Spins and Potts variables alike as 0/1 units x, with the log-weight b·x + xᵀWx/2.

A spin is one unit, which is on in its rarer state. A Potts variable has a unit for each state.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from infogeo.graphs.pairs import Pairs
from infogeo.inverse.prior import Prior
from infogeo.inverse.sites.base import Sites, States
from infogeo.models.ising import Ising
from infogeo.models.potts import Potts
from infogeo.models.validation import Array


class Energy(NamedTuple):
    """b, and the symmetric matrix W."""

    biases: Array
    weights: Array


@dataclass(frozen=True, eq=False)
class Units:
    """The data's moments as those of units. A state is 0 or 1 for a spin, and a Potts state's number.

    ``edges`` holds the variables that may be coupled, and ``count`` the number of samples.
    """

    sites: Sites
    edges: Pairs
    count: float

    @cached_property
    def means(self) -> Array:
        return self.sites.unit_shift + self.sites.unit_scales * self.sites.moments.means

    @cached_property
    def commonest(self) -> States:
        return self.sites.unit_states(self.sites.commonest)

    @cached_property
    def pairs(self) -> Pairs:
        """The units that may be coupled."""
        return self.sites.coupled(self.edges)

    @cached_property
    def targets(self) -> Array:
        """The means of the units, and then the covariances of their pairs."""
        return self.listed(self.sites.moments.means, self.sites.moments.covariance)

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
        (first, second), scales = self.pairs.ends, self.sites.unit_scales
        covariances = scales[first] * scales[second] * covariance[first, second]
        return np.concatenate([self.sites.unit_shift + scales * means, covariances])

    def centred(self, products: Array) -> Array:
        """⟨x⟩ and ⟨y_a y_b⟩, with y measured from the data's means, given the matrix ⟨x xᵀ⟩."""
        (first, second), means, found = self.pairs.ends, self.means, products.diagonal()
        shift = found - means
        covariances = products[first, second] - found[first] * found[second]
        return np.concatenate([found, covariances + shift[first] * shift[second]])

    def model_moments(self, products: Array) -> tuple[Array, Array]:
        """The means and covariance of the spins or indicators, given the matrix ⟨x xᵀ⟩."""
        means, scales = products.diagonal(), self.sites.unit_scales
        covariance = (products - np.outer(means, means)) / np.outer(scales, scales)
        return (means - self.sites.unit_shift) / scales, covariance

    def errors(self, differences: Array) -> Array:
        """The root mean squares over the means and over the covariances, in standard errors of the data."""
        squares = np.split(differences**2 * self.count / self.variances, [len(self.means)], axis=-1)
        return np.sqrt(np.stack([part.sum(axis=-1) / max(part.shape[-1], 1) for part in squares], axis=-1))

    def imitations(self, count: int, random: np.random.Generator) -> States:
        """States of spins with about the data's means and covariance, for data that came as moments.

        Each unit is drawn given its linear regression on those before it (Qaqish 2003).
        """
        covariance = self.sites.moments.covariance * np.outer(self.sites.unit_scales, self.sites.unit_scales)
        root = np.linalg.cholesky(covariance + np.diag(1e-3 * covariance.diagonal() + 1e-8))
        states, surprises = np.zeros((len(root), count), np.int8), np.zeros((len(root), count))
        for unit, row in enumerate(root):
            chances = self.means[unit] + row[:unit] @ surprises[:unit]
            states[unit] = random.random(count) < chances
            surprises[unit] = (states[unit] - chances) / row[unit]
        return np.ascontiguousarray(states.T)

    def prior_on_weights(self, prior: Prior) -> Prior:
        """The same prior, as a function of W. That is 4J for spins."""
        prior, ratio = prior.scaled(self.sites.prior_weight), float(self.sites.unit_scales[0]) ** -2
        return Prior(prior.precision / ratio**2, prior.l1 / ratio, ratio * prior.smoothing)

    def energy(self, model: Ising | Potts) -> Energy:
        """A model's log-weight in these units."""
        (fields, couplings), scales = self.sites.parameters(model), self.sites.unit_scales
        weights = couplings / np.outer(scales, scales)
        return Energy(fields / scales - self.sites.unit_shift * weights.sum(axis=1), weights)

    def model(self, energy: Energy) -> Ising | Potts:
        """The model with this log-weight."""
        scales = self.sites.unit_scales
        fields = scales * (energy.biases + self.sites.unit_shift * energy.weights.sum(axis=1))
        couplings = self.pairs.matrix((energy.weights * np.outer(scales, scales))[self.pairs.ends])
        return self.sites.model(fields, couplings, self.edges)

"""The maximum of Σ_i ⟨ln p(x_i | the other variables)⟩, over all the parameters at once.

The couplings stay symmetric throughout, so one matrix product gives every local field in a block of
samples, and one more gives the gradient. Every state of a Potts site gets parameters, so that the prior
favours none, and the gauge is fixed afterwards.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from infogeo.errors import InputError, TooLargeError
from infogeo.inverse.prior import TYPICAL_COUPLING
from infogeo.inverse.problem import Problem, largest
from infogeo.inverse.result import Fit, not_converged
from infogeo.inverse.sites.base import EMPTY, Reals
from infogeo.methods import Pseudolikelihood
from infogeo.models.data.samples import Samples
from infogeo.models.validation import Array
from infogeo.numerics.lbfgs import Map, Minimum, minimise

MAX_WIDTH = 6000
BLOCK_CELLS = 2**16  # A block of samples stays in the processor's cache.
SINGLE_PRECISION_FROM = 2e7  # Multiplications in one pass over the samples.
ROUGH_COUNTS = 0.1  # The gradient, summed over the samples, at which a rough fit stops.
TOLERANCES = {np.float64: 1e-10, np.float32: 2e-7}  # Just above the rounding of a gradient.


def fit_pseudolikelihood(problem: Problem, method: Pseudolikelihood) -> Fit:
    """The fit, which approaches the true model as samples accumulate, however strong its couplings."""
    if problem.samples is None:
        raise InputError("Pseudolikelihood needs the samples themselves. For moments, use Neighbourhood().")
    if (width := len(problem.moments.means)) > MAX_WIDTH:
        raise TooLargeError(
            f"Pseudolikelihood on {width:,} spins or states would take {1e-7 * width**2:,.0f} GB; the limit "
            f"is {MAX_WIDTH:,}. Use Plefka(1) with a pseudocount, or for spins Neighbourhood()."
        )
    sites, regression, empty = problem.sites, Regression(problem, problem.samples), problem.empty_cells()
    found = regression.solve(ROUGH_COUNTS / problem.evidence if problem.rough and problem.evidence else 0.0)
    couplings = regression.pairs.matrix(found.point[width:])
    model = sites.model(found.point[:width] - couplings @ problem.moments.means, couplings, problem.pairs)
    result = Fit(model, method, converged=found.converged, iterations=found.iterations)
    if empty:
        return replace(result, converged=False, **empty)
    if found.escape is not None:
        speeds = sites.largest_couplings(regression.pairs.matrix(found.escape[width:]), problem.pairs)
        cause = "in part of the data a variable can be predicted without error, which drives to infinity {}"
        return replace(result, **problem.divergence(largest(speeds), cause))
    return result if found.converged else not_converged(model, method, found.iterations)


class Regression:
    """Each site's statistics predicted from the others. ``pairs`` are the coupled pairs of statistics."""

    def __init__(self, problem: Problem, samples: Samples) -> None:
        self.sites = problem.sites
        self.rows, self.weights = self.sites.weighted_rows(samples, problem.pseudocount)
        self.pairs = self.sites.coupled(problem.pairs)
        self.prior = problem.prior.scaled(self.sites.prior_weight)

    def solve(self, tolerance: float) -> Minimum:
        """The minimum, to this gradient or else to rounding, starting from uncoupled sites."""
        kind = np.float32 if len(self.rows) * self.pairs.size**2 > SINGLE_PRECISION_FROM else np.float64
        gradient = partial(self.gradient, (self.weights / self.weights.mean()).astype(kind))
        # Along a direction in which the fit is finite, the curvature is at least that of about one sample.
        flat = 0.0 if self.prior else 0.01 * self.weights.min() / self.weights.sum()
        start = np.pad(self.sites.free_fields(), (0, len(self.pairs)))
        return minimise(gradient, start, self._preconditioner(), max(TOLERANCES[kind], tolerance), flat)

    def gradient(self, weights: Reals, parameters: Array) -> Array:
        """By the local fields at the mean configuration, and then by the couplings.

        Measuring each statistic from its mean decouples the two, and keeps sums small where spikes are rare.
        """
        size, (first, second), kind = self.pairs.size, self.pairs.ends, weights.dtype
        means, centre = self.sites.moments.means.astype(kind), parameters[:size].astype(kind)
        couplings = self.pairs.matrix(parameters[size:]).astype(kind)
        by_field, by_coupling = np.zeros(size), np.zeros((size, size))
        length = max(BLOCK_CELLS // size, 2 * size)
        for start in range(0, len(weights), length):
            values = self.sites.encode(self.rows[start : start + length]).astype(kind)
            centred = values - means
            local = centred @ couplings
            local += centre
            excess = self.sites.conditional_means(local)
            excess -= values
            excess *= weights[start : start + length, None]
            by_field += np.ones(len(excess), kind) @ excess
            by_coupling += centred.T @ excess
        slope = np.concatenate([by_field, by_coupling[first, second] + by_coupling[second, first]])
        slope /= len(weights)
        # Each coupling enters two conditionals, so its prior counts twice to weigh what it does in Exact().
        slope[size:] += 2 * self.prior.slope(parameters[size:])
        return slope

    def _preconditioner(self) -> Map:
        """The inverse of the Hessian that the loss would have if each conditional variance d_i were constant.

        That Hessian maps a change δ in the couplings to DδC + CδD, which one eigendecomposition inverts. Its
        diagonal serves where few pairs are coupled, or where the statistics depend on each other.
        """
        pairs, covariance = self.pairs, self.sites.moments.covariance
        size, (first, second), spread = pairs.size, pairs.ends, covariance.diagonal()
        dependent = len(self.sites.free) < size
        if dependent:
            spread = conditional = spread + EMPTY**0.5
        else:
            covariance = covariance + np.diag(spread * (0.01 + size / len(self.rows)))
            conditional = 1 / np.linalg.inv(covariance).diagonal()
        curvatures = conditional[first] * spread[second] + conditional[second] * spread[first]
        diagonal = curvatures + 2 * float(self.prior.stiffness(np.array(TYPICAL_COUPLING)))
        if dependent or 4 * len(pairs) < size * (size - 1):
            return partial(np.multiply, 1 / np.concatenate([conditional, diagonal]))
        root = np.sqrt(conditional)
        values, vectors = np.linalg.eigh(covariance / np.outer(root, root))
        # An estimate needs no more than single precision, which halves the cost.
        sums, vectors = (values[:, None] + values).astype(np.float32), vectors.astype(np.float32)
        scale = np.sqrt(curvatures / diagonal) / (root[first] * root[second])

        def precondition(slope: Array) -> Array:
            rotated = vectors.T @ pairs.matrix(scale * slope[size:]).astype(np.float32) @ vectors
            step = vectors @ (rotated / sums) @ vectors.T
            return np.concatenate([slope[:size] / conditional, scale * step[first, second]])

        return precondition

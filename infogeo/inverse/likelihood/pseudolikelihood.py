"""The maximum of Σ_i ⟨ln p(x_i | the other variables)⟩, over all the parameters at once.

The couplings stay symmetric throughout, so one matrix product gives every local field in a block of
samples, and one more gives the gradient.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from infogeo.errors import InputError, TooLargeError
from infogeo.graphs.pairs import Pairs
from infogeo.inverse.kernels import derived, free_fields
from infogeo.inverse.prior import TYPICAL_COUPLING, Prior
from infogeo.inverse.problem import EMPTY, Problem, cell_probabilities, largest, not_converged
from infogeo.inverse.result import Fit
from infogeo.methods import Method, Pseudolikelihood
from infogeo.models.validation import Array
from infogeo.numerics.lbfgs import Map, Minimum, minimise

MAX_WIDTH = 6000
BLOCK_CELLS = 2**16
SINGLE_PRECISION_FROM = 2e7  # Multiplications in one pass over the samples.
ROUGH_COUNTS = 0.1  # The gradient, summed over the samples, at which a rough fit stops.
TOLERANCES = {np.float64: 1e-10, np.float32: 2e-7}


@dataclass(frozen=True, eq=False)
class Regression:
    """Statistics, spins or indicators, each predicted from the others.

    Attributes
    ----------
    rows, weights, encode
        The samples, and the function that turns a block of them into the statistics.
    respond
        The conditional means of the statistics, as a function of their local fields.
    pairs, prior
        The pairs of statistics that are coupled, and the prior on their couplings.
    slack
        A gradient that counts as zero even above the rounding error.
    """

    rows: Any
    weights: Array
    encode: Callable[[Any], Any]
    respond: Callable[[Any], Any]
    means: Array
    pairs: Pairs
    prior: Prior
    slack: float = 0.0

    @property
    def stiffness(self) -> float:
        """The prior's curvature at a small coupling, for preconditioners."""
        return float(self.prior.stiffness(np.array(TYPICAL_COUPLING)))

    def solve(self, fields: Array, precondition: Map) -> Minimum:
        """The fields and then the couplings, starting from uncoupled statistics with the given fields."""
        size = self.pairs.size
        kind = np.float32 if len(self.rows) * size**2 > SINGLE_PRECISION_FROM else np.float64
        gradient = partial(self._gradient, (self.weights / self.weights.mean()).astype(kind))
        # Along a direction in which the fit is finite, the curvature is at least that of about one sample.
        flat = 0.0 if self.prior else 0.01 * self.weights.min() / self.weights.sum()
        found = minimise(
            gradient,
            np.pad(fields, (0, len(self.pairs))),
            precondition,
            max(TOLERANCES[kind], self.slack),
            flat,
        )
        found.point[:size] -= self.pairs.matrix(found.point[size:]) @ self.means
        return found

    def _gradient(self, weights: Any, parameters: Array) -> Array:
        """By the local fields at the mean configuration, and then by the couplings.

        Measuring each statistic from its mean decouples the two, and keeps sums small where spikes are rare.
        """
        size, (first, second), kind = self.pairs.size, self.pairs.ends, weights.dtype
        means, centre = self.means.astype(kind), parameters[:size].astype(kind)
        couplings = self.pairs.matrix(parameters[size:]).astype(kind)
        by_field, by_coupling = np.zeros(size), np.zeros((size, size))
        length = max(BLOCK_CELLS // size, 2 * size)
        for start in range(0, len(weights), length):
            values = self.encode(self.rows[start : start + length]).astype(kind)
            centred = values - means
            local = centred @ couplings
            local += centre
            excess = self.respond(local)
            excess -= values
            excess *= weights[start : start + length, None]
            by_field += np.ones(len(excess), kind) @ excess
            by_coupling += centred.T @ excess
        slope = np.concatenate([by_field, by_coupling[first, second] + by_coupling[second, first]]) / len(
            weights
        )
        # Each coupling enters two conditionals, so its prior counts twice to weigh what it does in Exact().
        slope[size:] += 2 * self.prior.slope(parameters[size:])
        return slope

    def diagonal_preconditioner(self, spread: Array, conditional: Array) -> Map:
        """The inverse of the Hessian's diagonal, from each statistic's variance and conditional variance."""
        diagonal = self.curvatures(spread, conditional) + 2 * self.stiffness
        return partial(np.multiply, 1 / np.concatenate([conditional, diagonal]))

    def curvatures(self, spread: Array, conditional: Array) -> Array:
        """The second derivative by each coupling, if the conditional variances were constant."""
        first, second = self.pairs.ends
        return conditional[first] * spread[second] + conditional[second] * spread[first]


def fit_pseudolikelihood(problem: Problem, method: Pseudolikelihood) -> Fit:
    """The fit, which approaches the true model as samples accumulate, however strong its couplings."""
    if problem.samples is None:
        raise InputError("Pseudolikelihood needs the samples themselves. For moments, use Neighbourhood().")
    size, means = problem.pairs.size, problem.moments.means
    require_width(size)
    empty = {} if problem.prior else problem.empty_cells(cell_probabilities(problem).min(axis=0) < EMPTY)
    regression = Regression(
        *_distinct_rows(problem),
        np.asarray,
        derived("free_mean"),
        means,
        problem.pairs,
        problem.prior,
        slack(problem),
    )
    found = regression.solve(free_fields(means), _preconditioner(regression, problem.moments.covariance))
    escape = None if found.escape is None else found.escape[size:]
    return outcome(
        problem, method, problem.ising(found.point[size:], found.point[:size]), found, escape, empty
    )


def slack(problem: Problem) -> float:
    """The gradient at which the search may stop early."""
    return ROUGH_COUNTS / problem.evidence if problem.rough and problem.evidence else 0.0


def require_width(width: int) -> None:
    """Refuse more spins, or Potts states, than the search has memory for."""
    if width > MAX_WIDTH:
        raise TooLargeError(
            f"Pseudolikelihood on {width:,} spins or states would take {1e-7 * width**2:,.0f} GB; the limit "
            f"is {MAX_WIDTH:,}. Use Plefka(1) with a pseudocount, or for spins Neighbourhood()."
        )


def outcome(
    problem: Problem, method: Method, model: Any, found: Minimum, escape: Array | None, empty: dict[str, Any]
) -> Fit:
    """The result of a search. ``escape`` is how fast each pair diverges, and ``empty`` a known failure."""
    result = Fit(model, method, converged=found.converged, iterations=found.iterations)
    if empty:
        return replace(result, converged=False, **empty)
    if escape is not None:
        cause = "in part of the data a variable can be predicted without error, which drives to infinity {}"
        return replace(result, **problem.divergence(largest(escape), cause))
    return result if found.converged else not_converged(model, method, found.iterations)


def _distinct_rows(problem: Problem) -> tuple[Any, Array]:
    """The patterns that occur, and their total weights."""
    samples: Any = problem.samples
    rows = np.ascontiguousarray(samples.values)
    weights = np.ones(len(rows)) if samples.weights is None else samples.weights
    if problem.pseudocount:
        design = _balanced_design(rows.shape[1])
        rows = np.concatenate([rows, design])
        weights = np.append(weights, np.full(len(design), 4 * problem.pseudocount / len(design)))
    packed = np.ascontiguousarray(np.packbits(rows > 0, axis=1))
    _, first, pattern = np.unique(
        packed.view(f"V{packed.shape[1]}")[:, 0], return_index=True, return_inverse=True
    )
    totals: Any = np.bincount(pattern, weights)
    return rows[first[totals > 0]], totals[totals > 0]


def _balanced_design(size: int) -> Any:
    """Rows in which every pair, and every triple, takes each of its joint values equally often."""
    from scipy.linalg import hadamard

    half = hadamard(1 << (size - 1).bit_length(), dtype=np.int8)[:, :size]
    return np.concatenate([half, -half])


def _preconditioner(regression: Regression, covariance: Array) -> Map:
    """The inverse of the Hessian that the loss would have if each conditional variance d_i were constant.

    That Hessian maps a change δ in the couplings to DδC + CδD, which one eigendecomposition inverts.
    """
    pairs, spread = regression.pairs, covariance.diagonal()
    size, (first, second) = pairs.size, pairs.ends
    covariance = covariance + np.diag(spread * (0.01 + size / len(regression.rows)))
    conditional = 1 / np.linalg.inv(covariance).diagonal()
    if 4 * len(pairs) < size * (size - 1):
        return regression.diagonal_preconditioner(spread, conditional)
    curvatures, root = regression.curvatures(spread, conditional), np.sqrt(conditional)
    values, vectors = np.linalg.eigh(covariance / np.outer(root, root))
    # An estimate needs no more than single precision, which halves the cost.
    sums, vectors = (values[:, None] + values).astype(np.float32), vectors.astype(np.float32)
    scale = np.sqrt(curvatures / (curvatures + 2 * regression.stiffness)) / (root[first] * root[second])

    def precondition(slope: Array) -> Array:
        rotated = vectors.T @ pairs.matrix(scale * slope[size:]).astype(np.float32) @ vectors
        step = vectors @ (rotated / sums) @ vectors.T
        return np.concatenate([slope[:size] / conditional, scale * step[first, second]])

    return precondition

"""The edge appearance that the moments themselves ask for.

The TRW formula matches the off-diagonal entries of C⁻¹ to the Hessian of the free energy, for any ρ. The
diagonal is left over, and matching it too fixes ρ.
"""

import numpy as np

from infogeo.codegen.kernels import kernel
from infogeo.inverse.kernels import variances
from infogeo.inverse.problem import EMPTY, Problem
from infogeo.models.validation import Array

TRIALS = 7  # A coarse scan brackets the minimum. Each trial is a pass over the pairs.
OUT_OF_DOMAIN = 1e50  # Above any real mismatch, and finite, as Brent's method needs.


def optimal_rho(problem: Problem, inverse: Array) -> float:
    """The ρ, between the uniform one and Bethe's 1, whose Hessian has the diagonal closest to that of C⁻¹.

    At strong coupling no ρ reaches that diagonal and the mismatch falls all the way to ρ = 0, while the
    couplings get worse. So the search stops at the share of the edges that a spanning tree holds.
    """
    from scipy.optimize import minimize_scalar

    least = (len(np.union1d(*problem.pairs.ends)) - 1) / len(problem.pairs)
    if least >= 1:
        return 1.0
    unavoidable = _mismatch(problem, inverse, 1.0)[0]

    def mismatch(rho: float) -> float:
        """The domain only shrinks as ρ falls, and no ρ is taken that loses more pairs than Bethe's."""
        failures, value = _mismatch(problem, inverse, rho)
        return value if failures <= unavoidable and value < OUT_OF_DOMAIN else OUT_OF_DOMAIN * (2 - rho)

    trials = np.geomspace(1, least, TRIALS)
    values = [mismatch(rho) for rho in trials]
    best = int(np.argmin(values))
    bounds = (trials[min(best + 1, TRIALS - 1)], trials[max(best - 1, 0)])
    refined = minimize_scalar(mismatch, bounds=bounds, method="bounded", options={"xatol": 1e-7})
    return float(refined.x if refined.fun < values[best] else trials[best])


def _mismatch(problem: Problem, inverse: Array, rho: float) -> tuple[int, float]:
    """The number of pairs on which the formula leaves its domain, and Σ_i (L_i (Hessian − C⁻¹)_ii)²."""
    means, size = problem.moments.means, problem.pairs.size
    diagonal, failures = 1 / variances(means), 0
    shares = kernel("infogeo.symbolic.inverse.closed_forms.diagonal_formula")
    for _, i, j in problem.pairs.blocks():
        with np.errstate(divide="ignore", invalid="ignore"):
            on_i, on_j, least_cell = shares(means[i], means[j], inverse[i, j], rho)
        failures += int(np.count_nonzero(least_cell <= EMPTY))
        diagonal += np.bincount(i, on_i, size) + np.bincount(j, on_j, size)
    return failures, float(np.sum((variances(means) * (diagonal - inverse.diagonal())) ** 2))

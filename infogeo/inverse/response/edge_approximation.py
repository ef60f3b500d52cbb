"""``fit`` with an approximation that is given by its free energy alone."""

import numpy as np

from infogeo.energies.edge_series import edge_gradient, edge_kernel
from infogeo.inverse.kernels import free_fields
from infogeo.inverse.problem import OTHER_METHODS, Problem, inverse_covariance, singular
from infogeo.inverse.result import Fit
from infogeo.methods import EdgeApproximation

STEPS, LONGEST_STEP, TOLERANCE = 200, 0.1, 1e-12


def fit_edge_approximation(problem: Problem, method: EdgeApproximation) -> Fit:
    """Match each entry of the Hessian to C⁻¹, by short Newton steps from J = 0 while it rises with J."""
    problem.require_spins(method)
    means, (first, second) = problem.moments.means, problem.pairs.ends
    inverse, dependent = inverse_covariance(problem.moments.covariance)
    undetermined, failure = singular(problem, dependent)
    response, target = edge_kernel(method.term, "ij", "ijJ"), -inverse[first, second]
    couplings, steps = np.zeros(len(first)), np.full(len(first), np.inf)
    with np.errstate(all="ignore"):
        for _ in range(STEPS):
            moving = np.abs(steps) > TOLERANCE
            value, slope = response(means[first[moving]], means[second[moving]], couplings[moving])
            steps[moving] = np.where(slope > 0, (target[moving] - value) / slope, np.nan)
            couplings[moving] += steps[moving].clip(-LONGEST_STEP, LONGEST_STEP)
    failed = ~(np.abs(steps) <= TOLERANCE) | undetermined
    if (failed != undetermined).any():
        cause = f"{method.label} has no real solution that grows from J = 0 for {{}}"
        failure = problem.failure(failed, cause, OTHER_METHODS, "left uncoupled")
    couplings[failed] = 0
    kept = couplings != 0
    fields = (
        free_fields(means) - edge_gradient(method.term, means, first[kept], second[kept], couplings[kept])[1]
    )
    return Fit(problem.ising(couplings, fields), method, **failure)

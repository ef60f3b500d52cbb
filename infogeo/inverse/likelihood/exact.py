"""Maximum likelihood: by Newton's method for a few sites, and by L-BFGS for more spins."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from infogeo.errors import InputError, TooLargeError
from infogeo.exact.planning import exact_seconds, plan
from infogeo.families.basis import MAX_PARAMETERS, require_small
from infogeo.families.newton import IMPOSSIBLE_ENTROPY, match_moments
from infogeo.forward.solve import solve
from infogeo.graphs.pairs import Pairs
from infogeo.inverse.kernels import variances
from infogeo.inverse.prior import TYPICAL_COUPLING, LinearPrior, Prior
from infogeo.inverse.problem import Problem, largest, require_spin_variances
from infogeo.inverse.result import Fit, StandardErrors, not_converged
from infogeo.methods import Exact
from infogeo.models.ising import Ising
from infogeo.models.validation import Array
from infogeo.numerics.lbfgs import Minimum, hessian, minimise_precisely

NEWTON_SIZE = 21  # Beyond so many spins, a few transforms cost more than many calls of the exact solver.
MAX_SOLVE_SECONDS = 1.0  # A fit takes hundreds of those calls.
# The most that the prior may shift the parameters, in standard errors, as a root mean square and for any one.
# A shift of 0.4 lowers the coverage of a 95% interval to 93%, and a shift of 1 to 83%.
TYPICAL_SHIFT, LARGEST_SHIFT = 0.4, 1.0
Forward = Callable[[Array, Array], tuple[float, Array, Array]]
Search = tuple[Minimum, float, Callable[[], Array]]  # The end, ln Z there, and a way to its curvature.


class Likelihood:
    """A problem in independent parameters: the fields of the free statistics, and then their couplings."""

    def __init__(self, problem: Problem) -> None:
        self.sites, self.pairs = sites, pairs = problem.sites, problem.pairs
        means, owners, free = problem.moments.means, problem.moments.sites, sites.free
        ends, is_free = np.array(sites.coupled(pairs).ends), np.bincount(free, minlength=len(means)) > 0
        ends = ends[:, is_free[ends].all(axis=0)]
        self.first, self.second = first, second = ends[:, np.lexsort(owners[ends[::-1]])]
        products = problem.moments.covariance[first, second] + means[first] * means[second]
        self.targets = np.concatenate([means[free], products])
        self.start = np.concatenate([sites.free_fields()[free], np.zeros(len(first))])
        prior = problem.prior.scaled(sites.prior_weight)
        self.prior = LinearPrior(prior, len(free), sites.zero_sum_entries(pairs))

    def unpacked(self, parameters: Array) -> tuple[Array, Array]:
        """The fields and the matrix of couplings, over all the statistics."""
        free, width = self.sites.free, len(self.sites.moments.means)
        fields, couplings = np.zeros(width), np.zeros((width, width))
        fields[free], couplings[self.first, self.second] = parameters[: len(free)], parameters[len(free) :]
        return fields, couplings + couplings.T

    def standard_errors(
        self, found: Array, curvature: Callable[[], Array], count: float
    ) -> StandardErrors | None:
        """The roots of the diagonal of (count · Fisher metric + penalty)⁻¹, unless the prior biases the fit.

        ``curvature`` includes the whole prior's. That of |J| is left out again, since it would make a
        coupling that the prior holds at zero look certain.
        """
        corner = replace(self.prior, prior=Prior(l1=self.prior.prior.l1))
        values, vectors = np.linalg.eigh(curvature() - corner.curvature(found, found))
        if values[0] <= 1e-14 * values[-1]:
            return None
        inverse = vectors / values @ vectors.T
        errors = np.sqrt(inverse.diagonal() / count)
        shifts = np.abs(inverse @ self.prior.slope(found)) / errors
        if not (np.sqrt(np.mean(shifts**2)) <= TYPICAL_SHIFT and shifts.max() <= LARGEST_SHIFT):
            return None
        return StandardErrors(*self.sites.laid_out(*self.unpacked(errors), self.pairs))


def fit_likelihood(problem: Problem, method: Exact) -> Fit:
    """The model that has the data's means, and its covariances on the chosen pairs."""
    search = _by_newton if _takes_newton(problem, method) else partial(_by_gradient, problem, method)
    require_spin_variances(problem)
    empty, likelihood = problem.empty_cells(), Likelihood(problem)
    found, log_z, curvature = search(likelihood)
    model = problem.sites.model(*likelihood.unpacked(found.point), problem.pairs)
    entropy = float(log_z - found.point @ (likelihood.targets - likelihood.prior.slope(found.point)))
    result = Fit(model, method, iterations=found.iterations, entropy=entropy, log_z=log_z)
    if empty:
        return replace(result, converged=False, **empty)
    if found.escape is not None:
        speeds = problem.sites.largest_couplings(likelihood.unpacked(found.escape)[1], problem.pairs)
        return replace(result, converged=False, **problem.hidden_boundary(largest(speeds)))
    if not found.converged:
        return not_converged(model, method, found.iterations)
    if (count := problem.moments.count) is None:
        return result
    return replace(result, _errors=partial(likelihood.standard_errors, found.point, curvature, count))


def require_possible(impossible: ArrayLike) -> None:
    """Refuse moments that no distribution has."""
    if np.any(impossible):
        raise InputError(
            "No distribution has these moments, although each pair alone could. Estimate every entry from "
            "the same samples, divide by the sample count, and do not round them."
        )


def _takes_newton(problem: Problem, method: Exact) -> bool:
    """Whether the Fisher metric is cheap. A fit that would take too long either way is refused."""
    size, pairs = problem.pairs.size, problem.pairs
    if problem.spins is None or (method.algorithm != "elimination" and size <= NEWTON_SIZE):
        require_small(problem.sites.states.tolist(), problem.sites.dimension(pairs))
        return True
    too_many = size + len(pairs) > MAX_PARAMETERS
    if too_many or exact_seconds(_skeleton(problem)) > MAX_SOLVE_SECONDS:
        raise TooLargeError(
            f"An exact fit of {size:,} spins with {len(pairs):,} couplings is out of reach: the limits are "
            f"32 fully coupled spins, or a narrow graph given as edges= with {MAX_PARAMETERS:,} parameters. "
            "Use MonteCarlo(), Pseudolikelihood(), or fit(data) with no method."
        )
    return False


def _skeleton(problem: Problem) -> Ising:
    return problem.ising(np.ones(len(problem.pairs)), np.zeros(problem.pairs.size))


def _by_newton(likelihood: Likelihood) -> Search:
    targets, prior = likelihood.targets, likelihood.prior
    basis = likelihood.sites.basis(likelihood.pairs)
    match = match_moments(basis.evaluate, targets[None], likelihood.start[None], prior)
    require_possible(match.impossible)
    point, escape = match.parameters[0], match.step[0] if match.boundary[0] else None
    log_z = float(match.entropy[0] + point @ targets - prior.cost(point))
    found = Minimum(point, bool(match.converged[0]), match.iterations, escape)
    return found, log_z, partial(np.asarray, match.curvature[0])


def _by_gradient(problem: Problem, method: Exact, likelihood: Likelihood) -> Search:
    size, (first, second) = problem.pairs.size, problem.pairs.ends
    means, spread = problem.moments.means, variances(problem.moments.means)
    targets, prior = likelihood.targets, likelihood.prior
    product = spread[first] * spread[second]
    stiffness = problem.prior.stiffness(np.array(TYPICAL_COUPLING))
    scale = 1 / (np.minimum(product, variances(targets[size:])) + stiffness + 1e-6)

    def precondition(slope: Array) -> Array:
        """The inverse metric of independent spins, which is diagonal in the centred statistics."""
        step = scale * (slope[size:] - slope[first] * means[second] - slope[second] * means[first])
        induced = np.bincount(first, step * means[second], size)
        induced = induced + np.bincount(second, step * means[first], size)
        return np.concatenate([slope[:size] / spread - induced, step])

    forward = _forward(problem, method)
    gradient = partial(_gradient, forward, likelihood)
    flat = 0.0 if problem.prior else 1e-9
    found = minimise_precisely(gradient, likelihood.start, precondition, 1e-11, flat)
    log_z = forward(found.point[size:], found.point[:size])[0]
    require_possible(log_z - found.point @ targets + prior.cost(found.point) < IMPOSSIBLE_ENTROPY)
    return found, log_z, partial(hessian, gradient, found.point)


def _forward(problem: Problem, method: Exact) -> Forward:
    """(couplings, fields) → ln Z, the means and ⟨s_i s_j⟩ on the pairs."""
    from infogeo.exact.elimination.buckets import EdgeMoments

    if plan(_skeleton(problem), method.algorithm).algorithm == "elimination":
        return EdgeMoments(problem.pairs.size, *problem.pairs.ends)
    return partial(_enumerated, problem.pairs)


def _enumerated(pairs: Pairs, couplings: Array, fields: Array) -> tuple[float, Array, Array]:
    solution = solve(Ising(pairs.matrix(couplings), fields), Exact("enumeration"))
    (first, second), means = pairs.ends, solution.means
    return solution.log_z, means, solution.covariance[first, second] + means[first] * means[second]


def _gradient(forward: Forward, likelihood: Likelihood, parameters: Array) -> Array:
    size = likelihood.pairs.size
    _, means, products = forward(parameters[size:], parameters[:size])
    return np.concatenate([means, products]) - likelihood.targets + likelihood.prior.slope(parameters)

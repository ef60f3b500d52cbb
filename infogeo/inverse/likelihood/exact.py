"""Maximum likelihood for spins: by Newton's method for a few, and by L-BFGS for more."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from infogeo.errors import InputError, TooLargeError
from infogeo.exact.planning import exact_seconds, plan
from infogeo.families.basis import MAX_PARAMETERS, spin_basis
from infogeo.families.newton import IMPOSSIBLE_ENTROPY, match_moments
from infogeo.forward.solve import solve
from infogeo.graphs.pairs import Pairs
from infogeo.inverse.kernels import free_fields, variances
from infogeo.inverse.likelihood.standard_errors import parameter_errors
from infogeo.inverse.prior import TYPICAL_COUPLING, LinearPrior
from infogeo.inverse.problem import (
    EMPTY,
    Problem,
    cell_probabilities,
    largest,
    not_converged,
    require_spin_variances,
)
from infogeo.inverse.result import Fit, StandardErrors
from infogeo.methods import Exact
from infogeo.models.ising import Ising
from infogeo.models.validation import Array
from infogeo.numerics.lbfgs import hessian, minimise_precisely

NEWTON_SIZE = 21
MAX_SOLVE_SECONDS = 1.0
Forward = Callable[[Array, Array], tuple[float, Array, Array]]
Search = tuple[Fit, Array | None, Callable[[], Array]]


def fit_likelihood(problem: Problem, method: Exact) -> Fit:
    """The model that has the data's means, and its covariances on the chosen pairs."""
    newton = _takes_newton(problem, method)
    require_spin_variances(problem)
    empty = {} if problem.prior else problem.empty_cells(cell_probabilities(problem).min(axis=0) < EMPTY)
    result, escape, curvature = (_by_newton if newton else _by_gradient)(problem, method)
    if empty:
        return replace(result, converged=False, **empty)
    if escape is not None:
        return replace(result, **problem.hidden_boundary(largest(escape[problem.pairs.size :])))
    if not result.converged:
        return not_converged(result.model, method, result.iterations)
    count = problem.moments.count
    errors = (
        None
        if count is None
        else partial(_standard_errors, problem.pairs, result.model, _prior(problem), count, curvature)
    )
    return replace(result, _errors=errors)


def require_possible(impossible: Any) -> None:
    """Refuse moments that no distribution has."""
    if np.any(impossible):
        raise InputError(
            "No distribution has these moments, although each pair alone could. Estimate every entry from "
            "the same samples, divide by the sample count, and do not round them."
        )


def _takes_newton(problem: Problem, method: Exact) -> bool:
    """Whether the Fisher metric is cheap. A fit that would take too long either way is refused."""
    size, pairs = problem.pairs.size, problem.pairs
    if method.algorithm != "elimination" and size <= NEWTON_SIZE:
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


def _products(pairs: Pairs, moments: Any) -> Array:
    first, second = pairs.ends
    return moments.covariance[first, second] + moments.means[first] * moments.means[second]


def _targets(problem: Problem) -> Array:
    return np.concatenate([problem.moments.means, _products(problem.pairs, problem.moments)])


def _start(problem: Problem) -> Array:
    return np.concatenate([free_fields(problem.moments.means), np.zeros(len(problem.pairs))])


def _prior(problem: Problem) -> LinearPrior:
    return LinearPrior(problem.prior, problem.pairs.size)


def _model(problem: Problem, parameters: Array) -> Ising:
    return problem.ising(parameters[problem.pairs.size :], parameters[: problem.pairs.size])


def _by_newton(problem: Problem, method: Exact) -> Search:
    """The fit, the direction in which it diverges if it does, and a function that gives its curvature."""
    targets, prior = _targets(problem), _prior(problem)
    family = spin_basis(problem.pairs.size, problem.pairs.where(slice(None)))
    match = match_moments(family, targets[None], _start(problem)[None], prior)
    require_possible(match.impossible)
    found = match.parameters[0]
    log_z = float(match.entropy[0] + found @ targets - prior.cost(found))
    result = _result(problem, method, found, log_z, bool(match.converged[0]), match.iterations)
    return result, match.step[0] if match.boundary[0] else None, partial(np.asarray, match.curvature[0])


def _by_gradient(problem: Problem, method: Exact) -> Search:
    size, (first, second) = problem.pairs.size, problem.pairs.ends
    means, spread = problem.moments.means, variances(problem.moments.means)
    targets = _targets(problem)
    product = spread[first] * spread[second]
    scale = 1 / (
        np.minimum(product, variances(targets[size:]))
        + problem.prior.stiffness(np.array(TYPICAL_COUPLING))
        + 1e-6
    )

    def precondition(slope: Array) -> Array:
        """The inverse metric of independent spins, which is diagonal in the centred statistics."""
        step = scale * (slope[size:] - slope[first] * means[second] - slope[second] * means[first])
        induced = np.bincount(first, step * means[second], size) + np.bincount(
            second, step * means[first], size
        )
        return np.concatenate([slope[:size] / spread - induced, step])

    forward = _forward(problem, method)
    gradient = partial(_gradient, forward, size, targets, _prior(problem))
    found = minimise_precisely(
        gradient, _start(problem), precondition, 1e-11, flat=0.0 if problem.prior else 1e-9
    )
    log_z = forward(found.point[size:], found.point[:size])[0]
    require_possible(log_z - found.point @ targets + _prior(problem).cost(found.point) < IMPOSSIBLE_ENTROPY)
    result = _result(problem, method, found.point, log_z, found.converged, found.iterations)
    return result, found.escape, partial(hessian, gradient, found.point)


def _forward(problem: Problem, method: Exact) -> Forward:
    """(couplings, fields) → ln Z, the means and ⟨s_i s_j⟩ on the pairs."""
    from infogeo.exact.elimination.buckets import EdgeMoments

    if plan(_skeleton(problem), method.algorithm).algorithm == "elimination":
        return EdgeMoments(problem.pairs.size, *problem.pairs.ends)
    return partial(_enumerated, problem.pairs)


def _enumerated(pairs: Pairs, couplings: Array, fields: Array) -> tuple[float, Array, Array]:
    solution = solve(Ising(pairs.matrix(couplings), fields), Exact("enumeration"))
    return solution.log_z, solution.means, _products(pairs, solution)


def _gradient(forward: Forward, size: int, targets: Array, prior: LinearPrior, parameters: Array) -> Array:
    return (
        np.concatenate(forward(parameters[size:], parameters[:size])[1:]) - targets + prior.slope(parameters)
    )


def _result(problem: Problem, method: Exact, found: Array, log_z: float, converged: bool, steps: int) -> Fit:
    entropy = float(log_z - found @ (_targets(problem) - _prior(problem).slope(found)))
    model = _model(problem, found)
    return Fit(model, method, converged=converged, iterations=steps, entropy=entropy, log_z=log_z)


def _standard_errors(
    pairs: Pairs, model: Ising, prior: LinearPrior, count: float, curvature: Callable[[], Array]
) -> StandardErrors | None:
    parameters = np.concatenate([model.fields, model.couplings[pairs.ends]])
    errors = parameter_errors(curvature(), parameters, prior, count)
    return (
        None if errors is None else StandardErrors(pairs.matrix(errors[pairs.size :]), errors[: pairs.size])
    )

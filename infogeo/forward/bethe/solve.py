"""A local minimum of the free energy with given edge appearances. Bethe's are all 1."""

import sys
from functools import partial
from typing import NamedTuple

import numpy as np

from infogeo.errors import TooLargeError
from infogeo.forward.bethe.pairwise import Beliefs, Pairwise, pairwise
from infogeo.forward.solution import Bound, Settings, Solution, linear_response
from infogeo.methods import Method
from infogeo.models.base import Model
from infogeo.models.ising import MAX_DENSE_SIZE
from infogeo.models.validation import Array


class Attempt(NamedTuple):
    """The best point found, whether it is a minimum to the tolerance, and the sweeps and steps taken."""

    point: Beliefs
    converged: bool
    iterations: int


def minimise(problem: Pairwise, rho: Array, convex: bool, settings: Settings) -> Attempt:
    """Try the message equations, again with broken symmetry if they give a saddle, and then descent."""
    tolerance, budget = settings.tolerance, settings.max_iterations or sys.maxsize
    taken = 0
    for breaks_symmetry in (False, True):
        start = problem.ordered() if breaks_symmetry else settings.start
        point, more = problem.iterate(rho, start, tolerance, budget - taken)
        taken += more
        if point.residual <= tolerance and (convex or point.is_minimum()):
            return Attempt(point, True, taken)
        if not (point.residual <= tolerance and taken < budget):
            break
    if taken == budget:
        return Attempt(point, False, taken)
    lowest, more = problem.descend(rho, None if convex else settings.start, tolerance, budget - taken)
    best = point if tolerance < point.residual < lowest.residual else lowest
    return Attempt(best, best.residual <= tolerance, taken + more)


def _best_phase(problem: Pairwise, rho: Array, minimum: Attempt, settings: Settings) -> Attempt:
    """Messages from zero can settle in domains, or in the metastable phase of a ferromagnet."""
    best, taken, budget = minimum.point, minimum.iterations, settings.max_iterations or sys.maxsize
    for start in problem.phases():
        point, more = problem.iterate(rho, start, settings.tolerance, budget - taken)
        taken += more
        better = point.log_z > best.log_z + 1e-10 * (1 + abs(best.log_z))
        if better and point.residual <= settings.tolerance and point.is_minimum():
            best = point
    return Attempt(best, True, taken)


def as_solution(
    model: Model, method: Method, minimum: Attempt, log_z: float, bound: Bound, rho: Array, remark: str = ""
) -> Solution:
    """The solution at a minimum, where ``log_z`` lacks the model's offset."""
    point, converged, iterations = minimum
    failure = (
        f"{method.label} reached no minimum in {iterations} iterations: the residual is "
        f"{point.residual:.1e}. Raise max_iterations or tolerance, or try another start."
    )
    return Solution(
        model,
        method,
        log_z + model.offset,
        point.means,
        response=partial(_covariance, point),
        converged=converged,
        residual=point.residual,
        iterations=iterations,
        bound=bound,
        message=remark if converged else failure,
        rho=rho,
    )


def _covariance(point: Beliefs) -> Array:
    size = len(point.means)
    if size > MAX_DENSE_SIZE:
        raise TooLargeError(
            f"The covariance of {size:,} means would take {8e-9 * size**2:,.0f} GB; the limit is "
            f"{MAX_DENSE_SIZE:,}. For one row of it, solve again with that variable's field changed slightly."
        )
    cause = (
        ", since the free energy is flat at this solution, as at a critical point or on a single very cold "
        "loop. Weaken the couplings, or add a field."
    )
    inverse = linear_response(point.covariance, cause)
    inverse = inverse + inverse.T
    inverse /= 2
    return inverse


def solve_bethe(model: Model, method: Method, settings: Settings) -> Solution:
    """The Bethe approximation, which is exact on a forest."""
    problem = pairwise(model, method.label)
    return problem.watched(method.label, partial(_solve, problem, model, method, settings))


def _solve(problem: Pairwise, model: Model, method: Method, settings: Settings) -> Solution:
    rho, forest = np.ones(problem.graph.edge_count), problem.graph.is_forest
    minimum = minimise(problem, rho, forest, settings)
    if minimum.converged and settings.start is None and not forest:
        minimum = _best_phase(problem, rho, minimum, settings)
    bound: Bound = "exact" if forest and minimum.converged else None
    return as_solution(model, method, minimum, minimum.point.log_z, bound, rho)

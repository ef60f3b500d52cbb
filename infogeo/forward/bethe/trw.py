"""The tree-reweighted approximation, and the search for its tightest edge appearances."""

from dataclasses import replace
from functools import partial

import numpy as np

from infogeo.forward.bethe.pairwise import Pairwise, pairwise
from infogeo.forward.bethe.solve import Attempt, as_solution, minimise
from infogeo.forward.solution import Settings, Solution
from infogeo.graphs.appearance import edge_appearance
from infogeo.graphs.graph import Graph
from infogeo.methods import TRW
from infogeo.models.base import Model
from infogeo.models.validation import Array
from infogeo.progress import track

ROUNDING = 4e-15  # The bound is raised by this fraction of its terms, so that it holds where it is tight.
ROUNDS, FORESTS_PER_ROUND = 40, 60  # Each round costs a solve, and each forest a sort of the edges.
WORTHWHILE = 1e-4  # The search ends when no ρ can lower the bound by more than this for each site.
KEPT = 1e-4  # The default keeps this share, so that no ρ reaches zero.


def solve_trw(model: Model, method: TRW, settings: Settings) -> Solution:
    """TRW, as an upper bound if its edge appearances are known to be valid."""
    problem = pairwise(model, method.label)
    return problem.watched(method.label, partial(_solve, problem, model, method, settings))


def _solve(problem: Pairwise, model: Model, method: TRW, settings: Settings) -> Solution:
    optimal = isinstance(method.rho, str) and method.rho == "optimal"
    rho, valid = edge_appearance(problem.graph, None if optimal else method.rho, model.given_names)
    minimum, remark = minimise(problem, rho, valid, settings), ""
    if not valid:
        remark = "This rho is not known to be valid, so ln Z is no bound. The default rho always gives one."
        return as_solution(model, method, minimum, minimum.point.log_z, None, rho, remark)
    if optimal and minimum.converged:
        rho, minimum = _tightest(problem, rho, minimum, settings)
        gap = _gap(problem.graph, rho, minimum.point.information())
        remark = f"No rho lowers this bound by more than {gap:.1e}."
    rounding = ROUNDING * (problem.magnitude() + model.size + abs(model.offset))
    return as_solution(model, method, minimum, minimum.point.upper_bound + rounding, "upper", rho, remark)


def _tightest(problem: Pairwise, rho: Array, minimum: Attempt, settings: Settings) -> tuple[Array, Attempt]:
    """Conditional gradient: the bound is convex in ρ, and its gradient is minus the mutual information."""
    graph, default, iterations, length = problem.graph, rho, minimum.iterations, 1.0
    for _ in track(range(ROUNDS), "Optimising rho"):
        information = np.maximum(minimum.point.information(), 0)
        if _gap(graph, rho, information) <= WORTHWHILE * graph.size:
            break
        target = (1 - KEPT) * _proposal(graph, rho, information) + KEPT * default
        trial_rho = np.minimum(rho + length * (target - rho), 1)
        trial = minimise(problem, trial_rho, True, replace(settings, start=minimum.point.means))
        iterations += trial.iterations
        if trial.converged and trial.point.upper_bound < minimum.point.upper_bound:
            rho, minimum, length = trial_rho, trial, min(1.5 * length, 1)
        else:
            length /= 3
    return rho, minimum._replace(iterations=iterations)


def _gap(graph: Graph, rho: Array, information: Array) -> float:
    """The most by which another ρ could lower the bound."""
    return max(float(information[graph.heaviest_forest(information)].sum() - information @ rho), 0.0)


def _proposal(graph: Graph, rho: Array, information: Array) -> Array:
    """Mix in forests to lower Σ cost/ρ: a stand-in with the bound's gradient, which needs no solve."""
    costs, rho = information * rho**2, rho.copy()
    for _ in track(range(FORESTS_PER_ROUND), "Mixing in forests"):
        gains, direction = costs / rho**2, -rho
        direction[graph.heaviest_forest(gains)] += 1
        curvature = 2 * (gains / rho) @ direction**2
        rho += float(np.clip(gains @ direction / (curvature + 1e-300), 0, 0.5)) * direction
    return rho

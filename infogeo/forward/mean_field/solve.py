"""``solve`` with the Plefka expansion: naive mean field, TAP and every higher order."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from infogeo.errors import DomainError
from infogeo.forward.mean_field.branch import Branch, follow
from infogeo.forward.mean_field.landscape import Landscape, landscape_of
from infogeo.forward.mean_field.possible_values import impossible_value
from infogeo.forward.solution import Settings, Solution
from infogeo.methods import Method, Plefka
from infogeo.models.base import Model
from infogeo.models.validation import Array


def solve_plefka(model: Model, method: Plefka, settings: Settings) -> Solution:
    """The minimum of the truncated, or resummed, free energy that is connected to weak coupling."""
    landscape = landscape_of(model)
    # A trial step may overflow. It is then rejected, since its energy is not finite.
    with np.errstate(over="ignore", invalid="ignore"):
        if method.order == "auto":
            from infogeo.forward.mean_field.auto import resummed

            weights, branch, energy, error, remark = resummed(landscape, settings)
            solution = solution_of(model, method, settings, landscape, weights, branch)
            log_z = model.offset - float(energy)
            return replace(
                solution, log_z=log_z, error_estimate=float(error), message=remark or solution.message
            )
        # This refuses an order that is too large before anything of its size is made.
        landscape.series(method.order).seconds(0, 1)
        weights = np.ones(method.order)
        branch = follow(landscape, weights, settings)
        if method.order > 1:
            return _marked(
                solution_of(model, method, settings, landscape, weights, branch), landscape, branch
            )
        # Naive mean field is a lower bound at any means, on the branch or off it.
        solution = solution_of(model, method, settings, landscape, weights, branch._replace(ended=None))
        return replace(solution, bound="lower")


def _marked(solution: Solution, landscape: Landscape, branch: Branch) -> Solution:
    """The solution, marked if no model could have its value."""
    cause = impossible_value(landscape, branch.point, branch.point.energy)
    if not cause:
        return solution
    remark = (
        f"{solution.method.label} gives a ln Z {cause}, so these couplings are outside the range of the "
        "series. Use Exact(), Bethe() or TRW()."
    )
    return replace(solution, in_range=False, message=solution.message or remark)


def solution_of(
    model: Model, method: Method, settings: Settings, landscape: Landscape, weights: Array, branch: Branch
) -> Solution:
    """The solution at the end of a branch."""
    residual, message = landscape.residual(branch.point), ""
    if branch.ended is not None:
        message = (
            f"{method.label} has no solution connected to weak coupling: that branch ends at "
            f"{branch.ended:.3g} times these couplings. Use a lower order, Bethe() or TRW(), or give start=."
        )
    elif not branch.converged:
        message = (
            f"{method.label} stopped after {branch.iterations} iterations with the residual {residual:.2g}, "
            f"for a tolerance of {settings.tolerance:g}. Raise max_iterations or the tolerance, or use TRW()."
        )
    return Solution(
        model,
        method,
        model.offset - float(branch.point.energy),
        branch.point.means[landscape.kept],
        response=partial(_covariance, landscape.recipe, weights, branch.point.means),
        converged=not message,
        residual=residual,
        iterations=branch.iterations,
        message=message,
    )


def _covariance(recipe: Callable[[], Landscape], weights: Array, means: Array) -> Array:
    """The landscape is built again, so that a solution holds no compiled code and pickles."""
    landscape = recipe()
    try:
        covariance = landscape.series(len(weights)).correlations(means, 2, weights)
    except np.linalg.LinAlgError:
        raise DomainError(
            "The linear response diverges: this is a critical point of the approximation."
        ) from None
    return covariance[landscape.kept][:, landscape.kept]

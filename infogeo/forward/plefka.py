"""``solve`` with the Plefka expansion: naive mean field, TAP and every higher order."""

from functools import partial

import numpy as np

from infogeo.errors import DomainError
from infogeo.forward.plefka_branch import Branch, follow
from infogeo.forward.plefka_landscape import Landscape, landscape_of
from infogeo.forward.solution import Settings, Solution
from infogeo.methods import Plefka
from infogeo.models.base import Model
from infogeo.models.validation import Array


def solve_plefka(model: Model, method: Plefka, settings: Settings) -> Solution:
    """The minimum of the truncated, or resummed, free energy that is connected to weak coupling."""
    landscape = landscape_of(model)
    # A trial step may overflow. It is then rejected, since its energy is not finite.
    with np.errstate(over="ignore", invalid="ignore"):
        if method.order == "auto":
            from infogeo.forward.plefka_auto import resummed

            weights, branch, energy, error, remark = resummed(landscape, settings)
        else:
            landscape.series(method.order).program(0, 1)
            weights, error, remark = np.ones(method.order), None, ""
            branch = follow(landscape, weights, settings)
            energy = branch.point.energy
        residual = landscape.residual(branch.point)
    naive = method.order == 1
    converged = branch.converged and (naive or branch.ended is None)
    return Solution(
        model,
        method,
        model.offset - float(energy),
        branch.point.means[landscape.kept],
        response=partial(_covariance, model, weights, branch.point.means),
        converged=converged,
        residual=residual,
        iterations=branch.iterations,
        bound="lower" if naive else None,
        error_estimate=error,
        message=remark if converged or remark else _failure(method, branch, residual, settings),
    )


def _failure(method: Plefka, branch: Branch, residual: float, settings: Settings) -> str:
    if branch.ended is not None and method.order != 1:
        return (
            f"{method.label} has no solution connected to weak coupling: that branch ends at "
            f"{branch.ended:.3g} times these couplings. Use a lower order, Bethe() or TRW(), or give start=."
        )
    return (
        f"{method.label} stopped after {branch.iterations} iterations with the residual {residual:.2g}, "
        f"for a tolerance of {settings.tolerance:g}. Raise max_iterations or the tolerance, or use TRW()."
    )


def _covariance(model: Model, weights: Array, means: Array) -> Array:
    landscape: Landscape = landscape_of(model)
    try:
        covariance = landscape.series(len(weights)).correlations(means, 2, weights)
    except np.linalg.LinAlgError:
        raise DomainError(
            "The linear response diverges: this is a critical point of the approximation."
        ) from None
    return covariance[landscape.kept][:, landscape.kept]

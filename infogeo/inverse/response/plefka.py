"""Inverting the linear response of the Plefka expansion at any order.

The couplings solve −∂²(A_1 + … + A_k)/∂m_i∂m_j = (C⁻¹)_ij. From order 3 on that is a system of polynomial
equations. The root wanted is the one that grows from J = 0 as the right side is switched on.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from infogeo.errors import InputError
from infogeo.inverse.kernels import free_fields
from infogeo.inverse.problem import OTHER_METHODS, Problem, inverse_covariance, largest, singular
from infogeo.inverse.response.closed_forms import fit_closed_form
from infogeo.inverse.response.naive_potts import fit_naive_potts
from infogeo.inverse.result import Fit
from infogeo.methods import Plefka
from infogeo.models.validation import Array
from infogeo.progress import track

TOLERANCE = 1e-12
STAGE_TOLERANCE = 1e-4
LONGEST_STAGE = 0.3  # A root further than this from its prediction may be on another branch.
MAX_STAGES = 200
MAX_STEPS = 80
DEPTH = 20


def fit_plefka(problem: Problem, method: Plefka) -> Fit:
    """The model whose expansion of this order has the data's means and inverse covariance."""
    if method.order == 1 and problem.spins is None:
        return fit_naive_potts(problem, method)
    problem.require_spins(method)
    if isinstance(method.order, str):
        raise InputError("Plefka('auto') is for solve. Give fit an order (--order), or no method at all.")
    if method.order <= 2:
        return fit_closed_form(problem, method)
    from infogeo.expansion import expand

    expansion, means, pairs = expand(method.order), problem.moments.means, problem.pairs
    inverse, dependent = inverse_covariance(problem.moments.covariance)
    undetermined, failure = singular(problem, dependent)

    def response(couplings: Array) -> Array:
        return np.where(
            undetermined, couplings, expansion.hessian(means, pairs.matrix(couplings))[pairs.ends]
        )

    couplings, stuck, stages = _follow(response, np.where(undetermined, 0, -inverse[pairs.ends]))
    if stuck is not None:
        cause = f"{method.label} has no real solution: the one at weak coupling ends early, at {{}}"
        failure = problem.failure(largest(stuck) | undetermined, cause, OTHER_METHODS, "left where it ends")
    fields = free_fields(means) - expansion.gradient(means, pairs.matrix(couplings))
    return Fit(
        problem.ising(couplings, fields), method, converged=stuck is None, iterations=stages, **failure
    )


def _follow(response: Callable[[Array], Array], target: Array) -> tuple[Array, Array | None, int]:
    """Solve response(J) = s·target from s = 0 to 1. If the branch ends first, give its direction there."""
    couplings, tangent, reached = np.zeros_like(target), target, 0.0
    if not target.any():
        return couplings, None, 0
    stride = LONGEST_STAGE / np.abs(tangent).max()
    for stage in track(range(1, MAX_STAGES + 1), "Following the root"):
        share = min(1.0, reached + stride)
        tolerance = (TOLERANCE if share == 1 else STAGE_TOLERANCE) * share * np.abs(target).max()
        root = _anderson(response, share * target, couplings + (share - reached) * tangent, tolerance)
        if root is None:
            stride = (share - reached) / 3
            if stride < 0.003 * reached:
                break
        elif share == 1:
            return root, None, stage
        else:
            tangent = (root - couplings) / (share - reached)
            couplings, reached = root, share
            stride = min(2 * stride, LONGEST_STAGE / np.abs(tangent).max())
    return couplings, tangent, stage


def _anderson(
    response: Callable[[Array], Array], target: Array, start: Array, tolerance: float
) -> Array | None:
    """A root near ``start``, by Anderson's acceleration of J ← J − (response(J) − target)."""
    points, residuals, sizes = [start], [], []
    for _ in range(MAX_STEPS):
        residuals.append(response(points[-1]) - target)
        sizes.append(np.abs(residuals[-1]).max())
        if sizes[-1] <= tolerance:
            return points[-1] if np.abs(points[-1] - start).max() <= LONGEST_STAGE else None
        if len(sizes) > 8 and min(sizes[-8:]) > min(sizes[:-8]) / 2:
            return None
        points, residuals = points[-DEPTH:], residuals[-DEPTH:]
        moves, changes = np.diff(points, axis=0), np.diff(residuals, axis=0)
        weights = np.linalg.lstsq(changes.T, residuals[-1])[0]
        step = weights @ (changes - moves) - residuals[-1]
        points.append(points[-1] + step / max(1.0, 2 * np.abs(step).max() / LONGEST_STAGE))
    return None

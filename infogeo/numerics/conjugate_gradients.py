"""Conjugate gradients on a linear operator, which also test it for negative curvature."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from infogeo.models.validation import Array
from infogeo.progress import track

Operator = Callable[[Array], Array]


class Iterate(NamedTuple):
    """The solution so far, a direction of negative curvature if one was met, and whether steps were left."""

    solution: Array
    unstable: Array | None
    decided: bool


def conjugate_gradients(
    operator: Operator,
    right: Array,
    steps: int,
    is_small: Callable[[Array, float], bool],
    precondition: Operator | None = None,
    metric: Operator | None = None,
    least_curvature: float = 0.0,
) -> Iterate:
    """Solve A x = ``right`` until ``is_small(r, ⟨r, precondition(r)⟩)`` holds for the residual r.

    A is symmetric in the inner product ⟨u, v⟩ = metric(u)·v. A direction d is unstable if
    ⟨d, A d⟩ ≤ least_curvature·⟨d, d⟩. The iteration cannot shrink the residual's part along a negative
    eigenvector without meeting such a direction. So solving for a random right side shows A to be definite.
    """
    solution, direction, residual, previous = np.zeros_like(right), np.zeros_like(right), right, np.inf
    for _ in track(range(steps), "Conjugate gradients"):
        scaled = precondition(residual) if precondition else residual
        norm = (metric(residual) if metric else residual).dot(scaled)
        if is_small(residual, norm):
            return Iterate(solution, None, True)
        direction, previous = scaled + norm / previous * direction, norm
        dual, image = metric(direction) if metric else direction, operator(direction)
        curvature = dual.dot(image)
        if curvature <= (least_curvature * dual.dot(direction) if least_curvature else 0):
            return Iterate(solution, direction, True)
        solution += norm / curvature * direction
        residual = residual - norm / curvature * image
    return Iterate(solution, None, False)

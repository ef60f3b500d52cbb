"""From expectations to natural parameters, by Newton's method on ln Z(θ) − θ·η."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from infogeo.families.basis import Family
from infogeo.models.validation import Array
from infogeo.progress import track

Flags = NDArray[np.bool_]
MAX_EVALUATIONS = 300
LONGEST_STEP = 4.0
ROUNDING = 1e-13
# Newton's decrement is the probability of the states that the step is driving out. Once that is lost in
# rounding while the step is still long, the optimum is at infinity.
NEGLIGIBLE_DECREMENT = 1e-11
LONG_STEP = 0.1
SHORT_STEP = 1e-7
IMPOSSIBLE_ENTROPY = -1e-6


class Penalty(Protocol):
    """A convex cost on each row of parameters. Its curvature may draw on the iterate ``before``."""

    def cost(self, parameters: Array) -> Array: ...
    def slope(self, parameters: Array) -> Array: ...
    def curvature(self, parameters: Array, before: Array) -> Array: ...


@dataclass(frozen=True, eq=False)
class Match:
    """The outcome for each row of targets. The last iterate stands in where there is no optimum.

    Attributes
    ----------
    parameters, curvature
        θ, and the Fisher metric there plus the prior's curvature.
    entropy
        The minimum, which is the model's entropy when there is no prior.
    boundary
        Whether the targets lie on the boundary of what distributions can have. ``step`` then points along
        the parameters that diverge.
    impossible
        Whether they lie outside it, as a negative entropy shows.
    """

    parameters: Array
    curvature: Array
    entropy: Array
    step: Array
    converged: Flags
    boundary: Flags
    impossible: Flags
    iterations: int


def match_moments(family: Family, targets: Array, start: Array, prior: Penalty | None = None) -> Match:
    """The members of a family with the given expectations, one for each row of ``targets`` and ``start``.

    The cost of ``prior`` is added to the function minimised.

    Examples
    --------
    >>> from infogeo.families.basis import complete_family
    >>> match = match_moments(complete_family(2), np.array([[0, 0, 0.6]]), np.zeros((1, 3)))
    >>> print(match.parameters[0, 2].round(9), match.converged)
    0.693147181 [ True]
    """
    count, width = targets.shape
    parameters, curvature = np.array(start, dtype=float), np.zeros((count, width, width))
    value, step, decrement = np.full(count, np.inf), np.zeros((count, width)), np.zeros(count)
    length, scale = np.full(count, np.inf), np.ones(count)
    converged, boundary, impossible = np.zeros((3, count), dtype=bool)
    active, iterations = np.arange(count), 0
    for _ in track(range(MAX_EVALUATIONS), "Matching moments"):
        trial = parameters[active] + scale[active, None] * step[active]
        log_z, expectations, metric = family.evaluate(trial)
        new_value = log_z - np.sum(trial * targets[active], axis=1)
        if prior is not None:
            new_value = new_value + prior.cost(trial)
            expectations = expectations + prior.slope(trial)
            metric = metric + prior.curvature(trial, parameters[active])
        slack = ROUNDING * (1 + np.abs(trial).sum(axis=1))
        better = new_value <= value[active] - 1e-4 * scale[active] * decrement[active] + slack
        scale[active[~better]] /= 3
        moved = active[better]
        gradient = expectations[better] - targets[moved]
        curvature[moved] = metric[better]
        parameters[moved], value[moved] = trial[better], new_value[better]
        step[moved] = -np.linalg.solve(curvature[moved] + ROUNDING * np.eye(width), gradient[..., None])[
            ..., 0
        ]
        decrement[moved] = -np.sum(gradient * step[moved], axis=1)
        previous, length[moved] = length[moved], np.abs(step[moved]).max(axis=1, initial=0)
        scale[moved] = LONGEST_STEP / np.maximum(length[moved], LONGEST_STEP)
        flat = np.abs(decrement[moved]) < NEGLIGIBLE_DECREMENT
        stalled = flat & (length[moved] > previous / 2)
        boundary[moved] = stalled & (length[moved] > LONG_STEP)
        converged[moved] = (length[moved] < SHORT_STEP) | (stalled & ~boundary[moved])
        impossible[moved] = (value[moved] < IMPOSSIBLE_ENTROPY) & ~converged[moved]
        iterations += bool(len(moved))
        active = np.flatnonzero(~(converged | boundary | impossible))
        if not len(active):
            break
    parameters[converged] += step[converged]
    return Match(parameters, curvature, value, step, converged, boundary, impossible, iterations)

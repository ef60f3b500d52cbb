"""From expectations to natural parameters, by Newton's method on ln Z(θ) − θ·η."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from infogeo.errors import ConvergenceError, DomainError
from infogeo.memory import require_memory
from infogeo.models.validation import Array
from infogeo.numerics.line_search import SUFFICIENT_DECREASE
from infogeo.progress import interruptible, track

Flags = NDArray[np.bool_]
MAX_EVALUATIONS = 300
LONGEST_STEP = 4.0  # In any parameter. The metric changes by a factor e in a step of about 1.
ROUNDING = 1e-13  # Of ln Z and of the metric, which are sums of up to 2^24 terms.
# Newton's decrement is the probability of the states that the step is driving out. Once that is lost in
# rounding while the step is still long, the optimum is at infinity.
NEGLIGIBLE_DECREMENT = 1e-11
LONG_STEP = 0.1
SHORT_STEP = 1e-7  # Convergence is quadratic, so the step after this one would be rounding.
IMPOSSIBLE_ENTROPY = -1e-6  # No distribution has a negative entropy. The margin is for rounded targets.
# Near the boundary: variances that are safely resolved and that are all rounding, and the undamped steps.
RESOLVED_VARIANCE, ROUNDED_VARIANCE = 1e-10, 1e-17
LAST_STEPS, SETTLED_STEP = 40, 0.02
METRIC_BYTES = 64  # For each entry of a metric, with its working copies.
# What Newton's method needs: ln Z, the expectations and the metric, for each row of parameters.
Potential = Callable[[Array], tuple[Array, Array, Array]]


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


def match_moments(evaluate: Potential, targets: Array, start: Array, prior: Penalty | None = None) -> Match:
    """The members of a family with the given expectations, one for each row of ``targets`` and ``start``.

    The cost of ``prior`` is added to the function minimised.

    Examples
    --------
    >>> from infogeo.families.basis import complete_basis
    >>> match = match_moments(complete_basis(2).evaluate, np.array([[0, 0, 0.6]]), np.zeros((1, 3)))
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
        log_z, expectations, metric = evaluate(trial)
        new_value = log_z - np.sum(trial * targets[active], axis=1)
        if prior is not None:
            new_value = new_value + prior.cost(trial)
            expectations = expectations + prior.slope(trial)
            metric = metric + prior.curvature(trial, parameters[active])
        slack = ROUNDING * (1 + np.abs(trial).sum(axis=1))
        better = new_value <= value[active] - SUFFICIENT_DECREASE * scale[active] * decrement[active] + slack
        scale[active[~better]] /= 3
        moved = active[better]
        gradient = expectations[better] - targets[moved]
        curvature[moved] = metric[better]
        parameters[moved], value[moved] = trial[better], new_value[better]
        step[moved] = -solve_metric(curvature[moved] + ROUNDING * np.eye(width), gradient)
        decrement[moved] = -np.sum(gradient * step[moved], axis=1)
        previous, length[moved] = length[moved], np.abs(step[moved]).max(axis=1, initial=0)
        scale[moved] = LONGEST_STEP / np.maximum(length[moved], LONGEST_STEP)
        flat = np.abs(decrement[moved]) < NEGLIGIBLE_DECREMENT
        stalled = flat & (length[moved] > previous / 2)
        boundary[moved] = stalled & (length[moved] > LONG_STEP)
        converged[moved] = (length[moved] < SHORT_STEP) | (stalled & ~boundary[moved])
        impossible[moved] = (value[moved] < IMPOSSIBLE_ENTROPY) & ~converged[moved]
        if len(moved):
            iterations += 1
        active = np.flatnonzero(~(converged | boundary | impossible))
        if not len(active):
            break
    parameters[converged] += step[converged]
    return Match(parameters, curvature, value, step, converged, boundary, impossible, iterations)


def match_one(evaluate: Potential, targets: Array, start: Array) -> Match:
    """Match one vector of expectations, or show that they are on the boundary or beyond it."""
    require_memory(METRIC_BYTES * len(start) ** 2, f"Newton's method on {len(start):,} parameters")
    search = partial(match_moments, evaluate, targets[None], start[None])
    match = interruptible("Newton's method", search, _decomposing_seconds(len(start)))
    if not (match.converged | match.boundary | match.impossible)[0]:
        raise ConvergenceError(
            f"Newton's method had not matched the expectations after {match.iterations} steps. The "
            "parameters are probably in the hundreds: use weaker ones."
        )
    return match


def finished(evaluate: Potential, match: Match, targets: Array, least: float) -> tuple[Array, bool]:
    """The parameters after some undamped steps, and whether no variance is below ``least`` there.

    Near the boundary ln Z no longer resolves a step, but the expectations still do.
    """
    parameters = match.parameters[0]
    arrived = match.converged[0] and np.abs(match.step).max() < SHORT_STEP
    if arrived and _least_variance(match.curvature[0]) > RESOLVED_VARIANCE:
        return parameters, True
    rounding = 1e-14 * max(1, np.abs(targets).max())
    for _ in track(range(LAST_STEPS), "Nearing the boundary"):
        _, (expectations,), (metric,) = evaluate(parameters[None])
        if (variance := _least_variance(metric)) <= ROUNDED_VARIANCE:
            break
        try:
            step = solve_metric(metric, targets - expectations)
        except DomainError:  # Rounding can give a singular metric a positive least eigenvalue.
            break
        length = np.abs(step).max()
        parameters = parameters + step / max(1, length)
        if length < SETTLED_STEP and np.abs(targets - expectations).max() < rounding:
            return parameters, variance > least
    return parameters, False


def solve_metric(metric: Array, vector: Array) -> Array:
    """g⁻¹v, for one metric and vector or for each of a stack."""
    try:
        return np.linalg.solve(metric, vector[..., None])[..., 0].astype(float, copy=False)
    except np.linalg.LinAlgError:
        raise DomainError(
            "The Fisher metric is singular to double precision: some statistics all but determine each "
            "other. Leave one of them out, or use weaker parameters."
        ) from None


def inverse_metric(metric: Array, noise: Array | float) -> Array:
    """The inverse of a covariance matrix, unless the ``noise`` in its variances would decide it."""
    spread = np.sqrt(np.maximum(metric.diagonal(), 1e-200))
    require_memory(METRIC_BYTES * metric.size, f"Inverting a metric in {len(metric):,} coordinates")
    decompose = partial(np.linalg.eigh, metric / np.outer(spread, spread))
    values, vectors = interruptible("Inverting the metric", decompose, _decomposing_seconds(len(metric)))
    if values.min(initial=1) >= 1e-13:
        seconds = 1e-10 * len(metric) ** 3
        inverse = interruptible("Inverting the metric", lambda: (vectors / values) @ vectors.T, seconds)
        inverse /= np.outer(spread, spread)
        if (inverse.diagonal() * noise < 1e-3).all():
            return inverse
    raise DomainError(
        "The Fisher metric is singular to double precision: the point is too near the boundary of the "
        "manifold. Use smaller parameters."
    )


def _decomposing_seconds(dimension: int) -> float:
    """Roughly the time to decompose a metric."""
    return 3e-10 * dimension**3


def _least_variance(metric: Array) -> float:
    decompose = partial(np.linalg.eigvalsh, metric)
    return float(interruptible("Eigenvalues", decompose, _decomposing_seconds(len(metric)))[0])

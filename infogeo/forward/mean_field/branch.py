"""Follow the minimum that is connected to weak coupling, as the couplings are turned up."""

from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from infogeo.errors import DomainError
from infogeo.forward.mean_field.descent import NEWTON_SIZE, Descent
from infogeo.forward.mean_field.landscape import Landscape, Point
from infogeo.forward.solution import Settings
from infogeo.models.validation import Array
from infogeo.progress import Task

ITERATIONS, NAIVE_ITERATIONS = 6000, 200_000
WEAK_FIELD = 0.01
# Where the branch is in doubt, no mean may move further than the jump in one step. If it does so in the
# shortest step, which is relative to the strength reached, the branch has ended. At a continuous transition
# the means grow as the root of the step, which stays below the jump.
JUMP, SHORTEST_STEP = (0.1, 0.03), 2.0**-16  # In a large and a small model.
NAIVE_JUMP, NAIVE_STEP = 0.2, 1 / 256  # Naive mean field is a bound at any minimum.
SOFT_STEP = 1 / 64
# In a long step, the orders that have no Hessian may move a mean by this much, in a large and a small model.
HIDDEN_PUSH = (0.05, 0.01)
BEND = 0.05  # How far from straight, in the means, the branch may be over one step.
WAYPOINT_TOLERANCE = 1e-4
SOFT_TOLERANCE = 1e-7  # Near a transition the means are known only to the cube root of the residual.
_SHARES = np.linspace(0, 1, 5)[:, None]


class Branch(NamedTuple):
    """The minimum at full strength. ``ended`` is the strength at which the branch gave out, if it did."""

    point: Point
    converged: bool
    iterations: int
    ended: float | None = None


def follow(landscape: Landscape, weights: Array, settings: Settings) -> Branch:
    """The minimum under these weights: from the user's start, or else along the branch."""
    budget = settings.max_iterations or (ITERATIONS if len(weights) > 1 else NAIVE_ITERATIONS)
    fields = landscape.fields if settings.start is None else landscape.fields_of(settings.start)
    point = landscape.at(fields, weights)
    if not np.isfinite(point.energy):
        raise DomainError("The free energy overflows, or is not real, at these couplings. Use TRW().")
    symmetric = (
        settings.start is None and len(fields) > NEWTON_SIZE and landscape.is_simple and not fields.any()
    )
    if symmetric and not Descent(landscape, weights).is_stable(point):
        return _follow_with_field(landscape, weights, replace(settings, max_iterations=budget))
    strength, used = 1.0, 0
    if settings.start is None:
        point, strength, used = _climb(landscape, point, weights, settings.tolerance, budget)
        if strength == 1:
            return Branch(point, True, used)
    ended = strength if strength < 1 and used < budget else None
    # Off the branch, cooling slowly still gives naive mean field a better bound than a sudden quench.
    while len(weights) == 1 and ended and (strength := 1.5 * strength) < 1:
        scaled = weights * strength
        cooled = Descent(landscape, scaled).run(
            landscape.reweighted(point, scaled), 1e-3, min(50, (budget - used) // 2)
        )
        point, used = cooled.point, used + cooled.iterations
    remaining = max(0, budget - used if ended is None or len(weights) == 1 else min(100, budget - used))
    outcome = Descent(landscape, weights).run(
        landscape.reweighted(point, weights), settings.tolerance, remaining
    )
    return Branch(outcome.point, outcome.converged, used + outcome.iterations, ended)


def _climb(
    landscape: Landscape, point: Point, weights: Array, tolerance: float, budget: int
) -> tuple[Point, float, int]:
    """The last minimum reached, its strength, and the iterations used."""
    strength, step, used, soft = 0.0, 1.0, 0, False
    naive, small = len(weights) == 1, len(point.means) <= NEWTON_SIZE
    jump, shortest = (NAIVE_JUMP, NAIVE_STEP) if naive else (JUMP[small], SHORTEST_STEP)
    if naive and len(point.means) > 200:
        shortest = 1 / 4
    with Task("Turning up the couplings", 1) as task:
        while strength < 1 and used < budget and step > shortest * strength / 2:
            target = min(1.0, strength + step)
            step = (target - strength) / 2
            bend = 0.0 if step <= shortest * strength else _bend(landscape, point, weights, strength, target)
            if bend > BEND:
                continue
            descent = Descent(landscape, _scaled(weights, target))
            start = landscape.reweighted(point, descent.weights)
            waypoint = SOFT_TOLERANCE if soft and not naive else WAYPOINT_TOLERANCE
            outcome = descent.run(start, tolerance if target == 1 else waypoint, budget - used, jump)
            used, soft = used + max(outcome.iterations, 1), not outcome.firm
            # Near a soft spot a minimum can vanish and return, so small models pass it in short steps.
            too_long = small and not naive and soft and step > SOFT_STEP * target
            if np.abs(outcome.point.means - point.means).max(initial=0) > jump and not naive:
                too_long |= soft or _hidden_push(descent, start, outcome.point) > HIDDEN_PUSH[small]
            halfway = _scaled(weights, strength + step)
            if (
                outcome.converged
                and not too_long
                and (bend < BEND / 2 or _joins(landscape, point, outcome.point, halfway))
            ):
                task.update(target - strength)
                point, strength, step = outcome.point, target, step * (2 if soft else 4)
            elif used >= budget:
                point = outcome.point
    return point, strength, used


def _hidden_push(descent: Descent, start: Point, end: Point) -> float:
    """How far the means are moved, at either end of a step, by the orders past TAP that have no Hessian."""
    watched = max(descent.low_order, 2)
    pushes = (
        descent.landscape.metric(point, descent.weights[watched:] @ point.slopes[watched:])
        for point in (start, end)
    )
    return max(float(np.abs(push).max()) for push in pushes)


def _scaled(weights: Array, strength: Any) -> Array:
    return weights * strength ** np.arange(1, len(weights) + 1)


def _bend(landscape: Landscape, point: Point, weights: Array, low: float, high: float) -> float:
    """How far the push on the means strays from a straight line, as the strength goes from low to high.

    Where the orders pull one way and then the other, the branch can leave the nearest basin.
    """
    if len(weights) == 1:
        return 0.0
    path = _scaled(weights, low + (high - low) * _SHARES)
    chord = path[0] + _SHARES * (path[-1] - path[0])
    return float(np.abs(landscape.metric(point, (path - chord)[1:-1] @ point.slopes)).max(initial=0))


def _joins(landscape: Landscape, start: Point, end: Point, halfway: Array) -> bool:
    """Whether the point halfway between two minima is nearly the minimum at the strength halfway between."""
    if np.abs(end.means - start.means).max(initial=0) < BEND:
        return True
    return landscape.residual(landscape.at((start.fields + end.fields) / 2, halfway)) <= BEND


def _follow_with_field(landscape: Landscape, weights: Array, settings: Settings) -> Branch:
    """With no field, each region would break the symmetry its own way. A passing weak one aligns them."""
    tilted = copy(landscape)
    tilted.fields = WEAK_FIELD * landscape.ordered()
    guide = follow(tilted, weights, replace(settings, tolerance=WAYPOINT_TOLERANCE))
    remaining = max(1, (settings.max_iterations or 0) - guide.iterations)
    branch = follow(landscape, weights, replace(settings, start=guide.point.means, max_iterations=remaining))
    return branch._replace(iterations=branch.iterations + guide.iterations, ended=guide.ended)

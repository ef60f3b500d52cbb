"""Follow the minimum that is connected to weak coupling, as the couplings are turned up."""

from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from infogeo.errors import DomainError
from infogeo.forward.plefka_descent import NEWTON_SIZE, Descent
from infogeo.forward.plefka_landscape import Landscape, Point
from infogeo.forward.solution import Settings
from infogeo.models.validation import Array

ITERATIONS, NAIVE_ITERATIONS = 3000, 200_000
WEAK_FIELD = 0.01
JUMP = 0.2  # A mean that moves further in the shortest step has left its branch.
SHORTEST_STEP = 1 / 256  # Relative to the strength reached.
WAYPOINT_TOLERANCE = 1e-5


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
    strength, step, used = float(settings.start is not None), 1.0, 0
    powers = np.arange(1, len(weights) + 1)
    # Naive mean field is a bound at any minimum, so in a large model it need not find the exact end.
    shortest = 1 / 4 if len(weights) == 1 and len(fields) > 200 else SHORTEST_STEP
    while strength < 1 and used < budget and step > shortest * strength / 2:
        target = min(1.0, strength + step)
        scaled = weights * target**powers
        tolerance = settings.tolerance if target == 1 else WAYPOINT_TOLERANCE
        outcome = Descent(landscape, scaled).run(
            landscape.reweighted(point, scaled), tolerance, budget - used, JUMP
        )
        used += max(outcome.iterations, 1)
        if target == 1 and (outcome.converged or used >= budget):
            return Branch(outcome.point, outcome.converged, used)
        step = (target - strength) * (
            2 if outcome.converged and outcome.firm else 1 if outcome.converged else 1 / 2
        )
        if outcome.converged:
            point, strength = outcome.point, target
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


def _follow_with_field(landscape: Landscape, weights: Array, settings: Settings) -> Branch:
    """With no field, each region would break the symmetry its own way. A weak one, then removed, prevents that."""
    tilted = copy(landscape)
    tilted.fields = WEAK_FIELD * landscape.ordered()
    guide = follow(tilted, weights, replace(settings, tolerance=WAYPOINT_TOLERANCE))
    remaining = max(1, (settings.max_iterations or 0) - guide.iterations)
    branch = follow(landscape, weights, replace(settings, start=guide.point.means, max_iterations=remaining))
    return branch._replace(iterations=branch.iterations + guide.iterations, ended=guide.ended)

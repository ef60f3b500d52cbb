"""Values of a truncated series that the true free energy cannot have."""

from __future__ import annotations

import numpy as np

from infogeo.forward.mean_field.landscape import Landscape, Point
from infogeo.models.base import Model, SpinModel
from infogeo.models.ising import Ising

LARGEST_SPECTRUM = 2000
ROUNDING = 1e-9
MILD = 0.5  # Twice the gain for each unit of variance is β² for SK. Below this, no ceiling is worth its cost.


def impossible_value(landscape: Landscape, point: Point, energy: float, slack: float = 0.0) -> str:
    """Why no distribution with the point's means has this free energy, to within ``slack``, or else nothing.

    The terms from A_2 on stand for what correlations gain over independent sites. That is at least 0,
    since independence is one of the choices. Correlations only lower the entropy, so it is at most what
    they could add to the energy.
    """
    gain = point.uncoupled_energy - point.terms[0] - energy
    slack += ROUNDING * (1 + abs(energy))
    if gain < -slack:
        return "below naive mean field's lower bound at the same means"
    if gain > slack and _exceeds_ceiling(landscape, point, gain - slack):
        return "above what any distribution with the same means could reach"
    return ""


def _exceeds_ceiling(landscape: Landscape, point: Point, gain: float) -> bool:
    model, means = landscape.model, point.means
    if not isinstance(model, Ising):
        return bool(point.terms[0] + gain > _satisfied_energy(model))
    # The gain is ⟨δs·J δs⟩/2, and ⟨δs·δs⟩ is the sum of the variances.
    variance = point.variances.sum()
    if 2 * gain < MILD * variance:
        return False
    first, second, couplings = model.edges
    # Two spins differ at least as often as their means force them to.
    agreements = 1 - np.abs(means[first] - np.sign(couplings) * means[second])
    if point.terms[0] + gain > np.abs(couplings) @ agreements:
        return True
    return model.size <= LARGEST_SPECTRUM and bool(
        2 * gain > variance * np.linalg.eigvalsh(model.dense())[-1]
    )


def _satisfied_energy(model: Model) -> float:
    """The energy of the couplings if each had its best value."""
    if isinstance(model, SpinModel):
        return sum(abs(weight) for _, weight in model.interactions())
    return sum(float(table.max()) for scope, table in model.factors() if len(scope) > 1)

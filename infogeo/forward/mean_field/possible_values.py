"""Values of an approximation that the true free energy cannot have."""

import numpy as np

from infogeo.energies.base import Evaluation, FreeEnergy
from infogeo.models.base import Model, SpinModel
from infogeo.models.ising import Ising

LARGEST_SPECTRUM = 2000  # Spins whose eigenvalues take about a second.
ROUNDING = 1e-9
MILD = 0.5  # Twice the gain for each unit of variance is β² for SK. Below this, no ceiling is worth its cost.


def impossible_value(energy: FreeEnergy, point: Evaluation, value: float, slack: float = 0.0) -> str:
    """Why no distribution with the point's means has this free energy, to within ``slack``, or else nothing.

    What Φ adds to its naive term stands for what correlations gain over independent sites. That is at
    least 0, since independence is one of the choices. Correlations only lower the entropy, so it is at most
    what they could add to the energy.
    """
    naive = energy.naive_term(point)
    gain = point.uncoupled_energy - naive - value
    slack += ROUNDING * (1 + abs(value))
    if gain < -slack:
        return "below naive mean field's lower bound at the same means"
    if gain > slack and _exceeds_ceiling(energy.model, point, naive, gain - slack):
        return "above what any distribution with the same means could reach"
    return ""


def _exceeds_ceiling(model: Model, point: Evaluation, naive: float, gain: float) -> bool:
    means = point.means
    if not isinstance(model, Ising):
        return bool(naive + gain > _satisfied_energy(model))
    # The gain is ⟨δs·J δs⟩/2, and ⟨δs·δs⟩ is the sum of the variances.
    variance = point.variances.sum()
    if 2 * gain < MILD * variance:
        return False
    first, second, couplings = model.edges
    # Two spins differ at least as often as their means force them to.
    agreements = 1 - np.abs(means[first] - np.sign(couplings) * means[second])
    if naive + gain > np.abs(couplings) @ agreements:
        return True
    return model.size <= LARGEST_SPECTRUM and 2 * gain > variance * np.linalg.eigvalsh(model.dense())[-1]


def _satisfied_energy(model: Model) -> float:
    """The energy of the couplings if each had its best value."""
    if isinstance(model, SpinModel):
        return sum(abs(weight) for _, weight in model.interactions())
    return sum(float(table.max()) for scope, table in model.factors() if len(scope) > 1)

"""Ising models with too many states to hold at once. The exact solver gives all that these need."""

from dataclasses import dataclass

import numpy as np

from infogeo.families.newton import finished, match_one
from infogeo.forward.solve import solve
from infogeo.geometry.manifold.matching import SMALLEST_MIXED_VARIANCE, undetermined
from infogeo.models.ising import Ising
from infogeo.models.validation import Array

LARGE = 20  # Spins. Beyond this a list of all the states costs more than the exact solver.


def divergence(p: Ising, q: Ising) -> float:
    """D(p‖q) = ψ(q) − ψ(p) + (θ(p) − θ(q))·η(p)."""
    at_p, log_z = solve(p), solve(q).log_z
    change = Ising(p.sparse() - q.sparse(), p.fields - q.fields, p.offset - q.offset)
    first, second, weights = change.edges
    energy = change.offset + change.fields @ at_p.means
    if len(weights):
        energy += weights @ (at_p.covariance[first, second] + at_p.means[first] * at_p.means[second])
    return max(0.0, float(log_z - at_p.log_z + energy))


def with_means(model: Ising, means: Array) -> Ising:
    """The model with the same couplings and these means."""
    leaf = _Fields(model, float(np.abs(model.edges.weights).sum()))
    match = match_one(leaf, means, np.zeros(model.size))
    fields, settled = finished(leaf, match, means, SMALLEST_MIXED_VARIANCE)
    if not settled:
        raise undetermined(leaf, fields, model.names)
    return Ising(model.couplings, fields, names=model.given_names)


@dataclass(frozen=True, eq=False)
class _Fields:
    """The leaf F(w). With this offset no weight is below 1 at zero field, as Newton's method expects."""

    model: Ising
    offset: float

    def evaluate(self, fields: Array) -> tuple[Array, Array, Array]:
        exact = solve(Ising(self.model.couplings, fields[0], self.offset))
        return np.array([exact.log_z]), exact.means[None], exact.covariance[None]

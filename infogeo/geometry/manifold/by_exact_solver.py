"""Ising models with too many states to hold at once. The exact solver gives all that these need."""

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
    # With this offset no weight is below 1 at zero field, as Newton's method expects.
    offset = float(np.abs(model.edges.weights).sum())

    def evaluate(fields: Array) -> tuple[Array, Array, Array]:
        exact = solve(Ising(model.couplings, fields[0], offset))
        return np.array([exact.log_z]), exact.means[None], exact.covariance[None]

    match = match_one(evaluate, means, np.zeros(model.size))
    fields, settled = finished(evaluate, match, means, SMALLEST_MIXED_VARIANCE)
    if not settled:
        raise undetermined(evaluate, fields, model.names)
    return Ising(model.couplings, fields, names=model.given_names)

"""The Legendre map: find the parameters that give some statistics their expectations."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from infogeo.checks import listed
from infogeo.errors import DomainError
from infogeo.families.basis import Sums
from infogeo.families.newton import Match, Potential, finished, match_one
from infogeo.models.validation import Array, Indices

# Below this variance, in units of a statistic's range, rounding in η no longer determines θ.
SMALLEST_VARIANCE = 2e-14
# Beside held parameters the means look harmless, so nothing may move the result in its third decimal.
SMALLEST_MIXED_VARIANCE = 4e-13


class Manifold(Protocol):
    """What the map needs of an ``ExponentialFamily``."""

    names: tuple[str, ...]
    log_base: Array | float

    @property
    def sums(self) -> Sums: ...
    @property
    def scales(self) -> Array: ...
    def derivatives(self, theta: Array) -> tuple[float, Array, Array]: ...


class Slice:
    """The points that differ from ``start`` in the ``free`` parameters only, as Newton's method sees them.

    Its statistics are scaled to a range of 2, and its ln Z is raised so that no weight is below 1 where
    the free parameters vanish. A negative minimum then shows that the targets are impossible.
    """

    def __init__(self, family: Manifold, start: Array, free: Indices) -> None:
        self.family, self.start, self.free, self.scales = family, start, free, family.scales[free]
        self.held = start.copy()
        self.held[free] = 0
        energies = family.sums.values(self.held) if self.held.any() else 0
        self.floor = float(np.min(family.log_base + energies))

    def theta(self, parameters: Array) -> Array:
        theta = self.held.copy()
        theta[self.free] = parameters / self.scales
        return theta

    def evaluate(self, parameters: Array) -> tuple[Array, Array, Array]:
        psi, eta, metric = self.family.derivatives(self.theta(parameters[0]))
        metric = metric[self.free][:, self.free] / np.outer(self.scales, self.scales)
        return np.array([psi - self.floor]), (eta[self.free] / self.scales)[None], metric[None]

    def search(self, targets: Array) -> Match:
        """Newton's method, which on the boundary still finds the limit of the entropy."""
        return match_one(self.evaluate, targets / self.scales, self.start[self.free] * self.scales)


def matched(family: Manifold, start: Array, free: Indices, targets: Array, *, strict: bool = True) -> Array:
    """The θ with these expectations of the ``free`` statistics, and the other parameters of ``start``.

    Strong parameters can leave many such points within rounding. Unless ``strict``, any of them will do.
    """
    if not len(free):
        return start
    leaf = Slice(family, start, free)
    match = leaf.search(targets)
    names = [family.names[index] for index in free]
    if match.impossible[0]:
        raise DomainError(
            "These expectations lie outside the manifold: no distribution has them. The conflict is in "
            f"{_leading(names, match.parameters[0])}. Move them towards those of a known point."
        )
    mixed = leaf.held.any()
    least = SMALLEST_MIXED_VARIANCE if mixed else SMALLEST_VARIANCE
    parameters, settled = finished(leaf.evaluate, match, targets / leaf.scales, least)
    if not settled:
        if not mixed:
            raise DomainError(
                "These expectations lie on the boundary of the manifold, or within rounding of it: some "
                f"state has probability 0, and θ is infinite for {_leading(names, parameters)}. Move them "
                "inwards, for example by adding a pseudocount to the data."
            )
        # Strong held parameters flatten the metric too. The targets are at fault only if they fail alone.
        matched(family, np.zeros_like(start), free, targets)
        if strict:
            raise undetermined(leaf.evaluate, parameters, names)
    return leaf.theta(parameters)


def undetermined(evaluate: Potential, parameters: Array, names: Sequence[str]) -> DomainError:
    """The error for parameters that can move without changing any expectation beyond rounding."""
    flattest = np.linalg.eigh(evaluate(parameters[None])[2][0])[1][:, 0]
    return DomainError(
        "With these couplings the point is within rounding of the boundary of the manifold, so its "
        f"expectations no longer determine θ for {_leading(names, flattest)}. Use weaker couplings, or "
        "expectations further inside."
    )


def _leading(names: Sequence[str], direction: Array) -> str:
    sizes = np.abs(direction)
    return listed(repr(names[index]) for index in np.flatnonzero(sizes >= sizes.max() / 2).tolist())

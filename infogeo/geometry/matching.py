"""The Legendre map: find the parameters that give some statistics their expectations."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from infogeo.errors import ConvergenceError, DomainError
from infogeo.inverse.newton import Match, match_moments
from infogeo.models.cells import listed
from infogeo.models.validation import Array, Indices

if TYPE_CHECKING:
    from infogeo.geometry.family import Point

# Below this variance, in units of a statistic's range, rounding in η no longer determines θ.
SMALLEST_VARIANCE = 2e-14
SETTLED_STEP = 0.02
LAST_STEPS = 40


@dataclass(frozen=True, eq=False)
class Slice:
    """The points that differ from ``start`` in the ``free`` parameters only, as Newton's method sees them.

    Its statistics are scaled to a range of 2, and its ln Z is raised by ``floor`` so that no weight is
    below 1 at θ = 0. A negative minimum then shows that the targets are impossible.
    """

    start: Point
    free: Indices
    scales: Array
    floor: float

    @classmethod
    def of(cls, start: Point, free: Indices) -> Slice:
        family, held = start.family, start.theta.copy()
        held[free] = 0
        lowest = np.min(family.log_base + (family.sums.values(held) if held.any() else 0))
        return cls(start, free, family.scales[free], float(lowest))

    def at(self, parameters: Array) -> Point:
        theta = self.start.theta.copy()
        theta[self.free] = parameters / self.scales
        return replace(self.start, theta=theta)

    def evaluate(self, parameters: Array) -> tuple[Array, Array, Array]:
        psi, eta, metric = self.start.family.derivatives(self.at(parameters[0]).theta)
        metric = metric[self.free][:, self.free] / np.outer(self.scales, self.scales)
        return np.array([psi - self.floor]), (eta[self.free] / self.scales)[None], metric[None]

    def search(self, targets: Array) -> Match:
        """Newton's method, which on the boundary still finds the limit of the entropy."""
        return newton(self, targets / self.scales, self.start.theta[self.free] * self.scales)


def newton(family: Any, targets: Array, start: Array) -> Match:
    """Match one vector of expectations, in anything that has the ``evaluate`` of a family."""
    match = match_moments(family, targets[None], start[None])
    if not (match.converged | match.boundary | match.impossible)[0]:
        raise ConvergenceError(
            f"Newton's method had not matched the expectations after {match.iterations} steps. The "
            "parameters are probably in the hundreds: use weaker ones."
        )
    return match


def matched(start: Point, free: Indices, targets: Array) -> Point:
    """The point with these expectations of the ``free`` statistics, and the other parameters of ``start``."""
    if not len(free):
        return start
    leaf = Slice.of(start, free)
    match = leaf.search(targets)
    names = [start.family.names[index] for index in free]
    if match.impossible[0]:
        raise DomainError(
            "These expectations lie outside the manifold: no distribution has them. The conflict is in "
            f"{_leading(names, match.parameters[0])}. Move them towards those of a known point."
        )
    if match.converged[0] and np.abs(match.step).max() < 1e-7 and _is_firm(match.curvature[0], 1e-10):
        return leaf.at(match.parameters[0])
    parameters, settled = _finished(leaf, match.parameters[0], targets / leaf.scales)
    if not settled:
        if not np.delete(start.theta, free).any():
            raise DomainError(
                "These expectations lie on the boundary of the manifold, or within rounding of it: some "
                f"state has probability 0, and θ is infinite for {_leading(names, parameters)}. Move them "
                "inwards, for example by adding a pseudocount to the data."
            )
        # Strong held parameters flatten the metric too. The targets are at fault only if they fail alone.
        matched(start.family.origin, free, targets)
    return leaf.at(parameters)


def _finished(leaf: Slice, parameters: Array, targets: Array) -> tuple[Array, bool]:
    """Undamped steps, which tell a point very near the boundary from one on it."""
    for _ in range(LAST_STEPS):
        _, (expectations,), (metric,) = leaf.evaluate(parameters[None])
        if not _is_firm(metric, SMALLEST_VARIANCE):
            break
        step = np.linalg.solve(metric, targets - expectations)
        length = np.abs(step).max()
        parameters = parameters + step / max(1, length)
        if length < SETTLED_STEP and _is_rounding(targets - expectations, targets):
            return parameters, True
    return parameters, False


def _is_rounding(residual: Array, targets: Array) -> bool:
    return bool(np.abs(residual).max() < 1e-14 * max(1, np.abs(targets).max()))


def _is_firm(metric: Array, least: float) -> bool:
    return bool(np.linalg.eigvalsh(metric)[0] > least)


def _leading(names: Sequence[str], direction: Array) -> str:
    sizes = np.abs(direction)
    return listed(repr(names[index]) for index in np.flatnonzero(sizes >= sizes.max() / 2).tolist())

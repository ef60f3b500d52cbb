"""The Legendre map: find the parameters that give some statistics their expectations."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol, cast

import numpy as np

from infogeo.checks import listed
from infogeo.errors import ConvergenceError, DomainError
from infogeo.families.newton import Match, match_moments
from infogeo.memory import require_memory
from infogeo.models.validation import Array, Indices
from infogeo.progress import interruptible, track

if TYPE_CHECKING:
    from infogeo.geometry.manifold.family import Point

# Below this variance, in units of a statistic's range, rounding in η no longer determines θ.
SMALLEST_VARIANCE = 2e-14
# Beside held parameters the means look harmless, so nothing may move the result in its third decimal.
SMALLEST_MIXED_VARIANCE = 4e-13
ROUNDED_VARIANCE = 1e-17
SETTLED_STEP = 0.02
LAST_STEPS = 40
METRIC_BYTES = 64  # For each entry of a metric, with its working copies.


class Potential(Protocol):
    """What Newton's method needs: ln Z, the expectations and the metric, for each row of parameters."""

    def evaluate(self, parameters: Array, /) -> tuple[Array, Array, Array]: ...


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


def newton(family: Potential, targets: Array, start: Array) -> Match:
    """Match one vector of expectations."""
    require_memory(METRIC_BYTES * len(start) ** 2, f"Newton's method on {len(start):,} parameters")
    search = partial(match_moments, cast(Any, family), targets[None], start[None])
    match = interruptible("Newton's method", search, decomposing_seconds(len(start)))
    if not (match.converged | match.boundary | match.impossible)[0]:
        raise ConvergenceError(
            f"Newton's method had not matched the expectations after {match.iterations} steps. The "
            "parameters are probably in the hundreds: use weaker ones."
        )
    return match


def matched(start: Point, free: Indices, targets: Array, *, strict: bool = True) -> Point:
    """The point with these expectations of the ``free`` statistics, and the other parameters of ``start``.

    Strong parameters can leave many such points within rounding. Unless ``strict``, any of them will do.
    """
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
    mixed = np.delete(start.theta, free).any()
    least = SMALLEST_MIXED_VARIANCE if mixed else SMALLEST_VARIANCE
    parameters, settled = finished(leaf, match, targets / leaf.scales, least)
    if not settled:
        if not mixed:
            raise DomainError(
                "These expectations lie on the boundary of the manifold, or within rounding of it: some "
                f"state has probability 0, and θ is infinite for {_leading(names, parameters)}. Move them "
                "inwards, for example by adding a pseudocount to the data."
            )
        # Strong held parameters flatten the metric too. The targets are at fault only if they fail alone.
        matched(start.family.origin, free, targets)
        if strict:
            raise undetermined(leaf, parameters, names)
    return leaf.at(parameters)


def undetermined(leaf: Potential, parameters: Array, names: Sequence[str]) -> DomainError:
    """The error for parameters that can move without changing any expectation beyond rounding."""
    flattest = np.linalg.eigh(leaf.evaluate(parameters[None])[2][0])[1][:, 0]
    return DomainError(
        "With these couplings the point is within rounding of the boundary of the manifold, so its "
        f"expectations no longer determine θ for {_leading(names, flattest)}. Use weaker couplings, or "
        "expectations further inside."
    )


def finished(leaf: Potential, match: Match, targets: Array, least: float) -> tuple[Array, bool]:
    """The parameters after some undamped steps, and whether no variance is below ``least`` there."""
    parameters = match.parameters[0]
    if match.converged[0] and np.abs(match.step).max() < 1e-7 and _is_firm(match.curvature[0], 1e-10):
        return parameters, True
    for _ in track(range(LAST_STEPS), "Nearing the boundary"):
        _, (expectations,), (metric,) = leaf.evaluate(parameters[None])
        if not _is_firm(metric, ROUNDED_VARIANCE):
            break
        step = np.linalg.solve(metric, targets - expectations)
        length = np.abs(step).max()
        parameters = parameters + step / max(1, length)
        if length < SETTLED_STEP and _is_rounding(targets - expectations, targets):
            return parameters, _is_firm(metric, least)
    return parameters, False


def _is_rounding(residual: Array, targets: Array) -> bool:
    return bool(np.abs(residual).max() < 1e-14 * max(1, np.abs(targets).max()))


def _is_firm(metric: Array, least: float) -> bool:
    values = interruptible(
        "Eigenvalues", partial(np.linalg.eigvalsh, metric), decomposing_seconds(len(metric))
    )
    return bool(values[0] > least)


def decomposing_seconds(dimension: int) -> float:
    """Roughly the time to decompose a metric."""
    return 3e-10 * dimension**3


def _leading(names: Sequence[str], direction: Array) -> str:
    sizes = np.abs(direction)
    return listed(repr(names[index]) for index in np.flatnonzero(sizes >= sizes.max() / 2).tolist())

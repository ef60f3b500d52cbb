"""The prior on the couplings, as a cost for each sample."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from infogeo.models.validation import Array

# The slope of l1·|J| moves each cell of a pair's table by at most l1/4, which these keep below one count.
L1_RANGE = (1.5, 3.0)
TYPICAL_COUPLING = 0.1  # Where preconditioners take the prior's curvature.


def default_l1(partners: float) -> float:
    """The l1 for variables with so many possible partners.

    The more there are, the better chance alone predicts a variable, which inflates its true couplings. Half
    the logarithm balances that against shrinkage on strongly coupled chains of 16 to 160 spins.
    """
    return round(float(np.clip(np.log1p(partners) / 2, *L1_RANGE)), 1)


@dataclass(frozen=True)
class Prior:
    """precision·J²/2 + l1·√(J² + smoothing²) for each coupling J. A Potts table's entries count a quarter."""

    precision: float = 0.0
    l1: float = 0.0
    smoothing: float = 0.02  # |J| is rounded off this near zero, so that gradient methods apply.

    def __bool__(self) -> bool:
        return bool(self.precision or self.l1)

    def scaled(self, factor: float) -> Prior:
        """The prior with its cost multiplied."""
        return Prior(factor * self.precision, factor * self.l1, self.smoothing)

    def cost(self, couplings: Array) -> Array:
        """Minus the log-density, which is 0 at J = 0."""
        return self.precision * couplings**2 / 2 + self.l1 * (self._size(couplings) - self.smoothing)

    def slope(self, couplings: Array) -> Array:
        """The derivative of the cost."""
        return couplings * (self.precision + self.l1 / self._size(couplings) if self.l1 else self.precision)

    def curvature(self, couplings: Array, before: Array | None = None) -> Array:
        """The second derivative of the cost.

        Newton's method overshoots the corner of |J|. Taking one factor of the slope from the iterate
        ``before`` prevents that, and changes nothing at the optimum (Chan, Golub and Mulet 1999).
        """
        before, size = couplings if before is None else before, self._size(couplings)
        return self.precision + self.l1 * (1 - before / self._size(before) * couplings / size) / size

    def stiffness(self, couplings: Array) -> Array:
        """The curvature of a parabola that touches the cost here and lies above it."""
        return self.precision + self.l1 / self._size(couplings)

    def _size(self, couplings: Array) -> Array:
        return np.sqrt(couplings**2 + self.smoothing**2)


@dataclass(frozen=True, eq=False)
class LinearPrior:
    """A prior on rows of parameters, of which the first ``fields`` are free.

    The others are the couplings, or give them when multiplied by ``entries``.
    """

    prior: Prior
    fields: int
    entries: Array | None = None

    def cost(self, parameters: Array) -> Array:
        return self.prior.cost(self._couplings(parameters)).sum(axis=-1)

    def slope(self, parameters: Array) -> Array:
        slope, by_coupling = np.zeros_like(parameters), self.prior.slope(self._couplings(parameters))
        slope[..., self.fields :] = by_coupling if self.entries is None else by_coupling @ self.entries.T
        return slope

    def curvature(self, parameters: Array, before: Array) -> Array:
        width = parameters.shape[-1]
        curvature, rest = np.zeros((*parameters.shape, width)), np.arange(self.fields, width)
        diagonal = self.prior.curvature(self._couplings(parameters), self._couplings(before))
        if self.entries is None:
            curvature[..., rest, rest] = diagonal
        else:
            weighted = self.entries * diagonal[..., None, :]
            curvature[..., self.fields :, self.fields :] = weighted @ self.entries.T
        return curvature

    def _couplings(self, parameters: Array) -> Array:
        rest = parameters[..., self.fields :]
        return rest if self.entries is None else rest @ self.entries

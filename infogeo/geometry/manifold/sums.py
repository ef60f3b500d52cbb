"""The three sums over states from which all the geometry follows, by a table or by a fast transform."""

from dataclasses import dataclass

import numpy as np

from infogeo.families.basis import ProductBasis
from infogeo.models.validation import Array
from infogeo.progress import interruptible

EPSILON = float(np.finfo(float).eps)


@dataclass(frozen=True, eq=False)
class TableSums:
    """Sums over a table T with a row for each state. Centring first keeps tiny variances accurate."""

    table: Array

    @property
    def noise(self) -> Array:
        """The rounding error of each variance that is tiny: the square of that of the centre."""
        return (4 * EPSILON * np.abs(self.table).max(axis=0)) ** 2

    def values(self, direction: Array) -> Array:
        """direction · T(x), for each state x."""
        return self.table @ direction

    def first(self, weights: Array) -> Array:
        """Σ_x weights(x) T(x)."""
        return weights @ self.table

    def second(self, weights: Array, centre: Array) -> Array:
        """Σ_x weights(x) (T(x) − centre)(T(x) − centre)ᵀ."""
        centred = self.table - centre
        seconds = 1e-10 * centred.size * len(centre)
        products = interruptible("Summing over states", lambda: (centred.T * weights) @ centred, seconds)
        return (products + products.T) / 2


Sums = TableSums | ProductBasis

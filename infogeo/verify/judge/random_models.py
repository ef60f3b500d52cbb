"""Models whose rational numbers are drawn as they are asked for."""

import random
from functools import cached_property

import sympy
from sympy import Expr

from infogeo.verify.judge.coverage import Layout
from infogeo.verify.pointwise.domain import Domain
from infogeo.verify.pointwise.trial_points import between

_STEPS = 10_007  # A prime, so that no value is a simple fraction.


class RandomModel:
    """A model on a layout. ``reach`` is the size of the variables whose range has no end."""

    def __init__(self, layout: Layout, domain: Domain, generator: random.Random, reach: int = 1) -> None:
        self.layout, self.domain, self.generator, self.reach = layout, domain, generator, reach
        self.values: dict[sympy.Symbol, sympy.Rational] = {}

    def lookup(self, name: str, sites: tuple[int, ...]) -> sympy.Rational:
        if name == "J" and len(sites) > 1 and not self.is_coupled(sites):
            return sympy.S.Zero
        quantity = self.domain.quantity(name, sites)
        if not quantity.is_Symbol:
            return quantity.xreplace({mean: self.lookup("m", sites[:1]) for mean in quantity.free_symbols})
        if quantity not in self.values:
            self.values[quantity] = self.draw(name, sites, *self.domain.range_of(quantity.name))
        return self.values[quantity]

    def is_coupled(self, sites: tuple[int, ...]) -> bool:
        return tuple(sorted(sites)) in self.layout.couplings

    def draw(self, name: str, sites: tuple[int, ...], low: Expr, high: Expr) -> sympy.Rational:
        return between(low, high, self.reach, self.generator.randrange(1, _STEPS), _STEPS)

    def point(self) -> dict[str, sympy.Rational]:
        return {str(name): self.values[name] for name in sorted(self.values, key=str)}


class CovarianceModel(RandomModel):
    """A random model in which C is positive definite, and Cinv is its inverse."""

    def lookup(self, name: str, sites: tuple[int, ...]) -> sympy.Rational:
        if name not in ("C", "Cinv") or len(sites) != 2:
            return super().lookup(name, sites)
        return self.covariance[sites] if name == "C" else self.inverse[sites]

    @cached_property
    def covariance(self) -> sympy.Matrix:
        size, drawn = self.layout.size, super().lookup
        matrix = sympy.diag(*(drawn("C", (i, i)) for i in range(size)))
        for i in range(size):
            for j in range(i):
                matrix[i, j] = matrix[j, i] = drawn("C", (i, j)) * matrix[i, i] * matrix[j, j] / (4 * size)
                self.values[self.domain.quantity("C", (i, j))] = matrix[i, j]
        return matrix

    @cached_property
    def inverse(self) -> sympy.Matrix:
        return self.covariance.inv()

"""A term of the expansion: a diagram and its factored coefficient, as plain data."""

from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

import sympy

from infogeo.symbolic.diagrams import Diagram
from infogeo.symbolic.sites.measure import MEAN


class Power(NamedTuple):
    """A power of a named quantity. An int index is a vertex, and a str index is a Potts state."""

    name: str
    indices: tuple[int | str, ...]
    exponent: int = 1


Monomial = tuple[Power, ...]
Polynomial = tuple[tuple[Fraction | int, Monomial], ...]
Factor = tuple[Polynomial, int]
VARIANCE = "L"


@dataclass(frozen=True, slots=True, repr=False)
class Term:
    """Σ coefficient · Π J, over all ordered tuples of sites for the diagram's vertices.

    Attributes
    ----------
    diagram
        Which couplings are multiplied.
    weight, factors
        The coefficient as a number and powers of polynomials, in which ``L`` is the variance.
    distinct
        Whether the sites must differ.
    roots
        In a derivative, the vertices that are held at the outer indices instead of summed.
    couplings
        For Potts sites, the couplings with their state indices.
    """

    diagram: Diagram
    weight: Fraction
    factors: tuple[Factor, ...]
    distinct: bool
    variance: sympy.Expr | None = None
    roots: tuple[int, ...] = ()
    couplings: Monomial = ()

    @property
    def coefficient(self) -> sympy.Expr:
        """The coefficient in the symbols ``m_0``, ``m_1``, …, or ``kappa2_0``, … for vertex 0, 1, …"""
        return product_of(self.weight, self.factors, self.variance)

    @property
    def symmetry(self) -> int:
        """How many tuples of distinct sites give the same copy of the diagram."""
        if not self.roots:
            return self.diagram.symmetry
        return sum(all(move[root] == root for root in self.roots) for move in self.diagram.automorphisms)

    def __repr__(self) -> str:
        return f"Term({self.diagram.name}: {self.coefficient})"


def product_of(weight: Fraction, factors: tuple[Factor, ...], variance: sympy.Expr | None) -> sympy.Expr:
    """A factored coefficient as a SymPy expression."""
    return sympy.Mul(sympy.Rational(weight), *(_expression(factor, variance) for factor in factors))


def symbol(name: str, *indices: int | str) -> sympy.Symbol:
    """The symbol that explicit expressions use, such as ``m_0`` or ``J_0_1``."""
    return sympy.Symbol("_".join([name, *map(str, indices)]))


@lru_cache(maxsize=1 << 14)
def _expression(factor: Factor, variance: sympy.Expr | None) -> sympy.Expr:
    def base(name: str, indices: tuple[int | str, ...]) -> sympy.Expr:
        if name == VARIANCE and variance is not None:
            return variance.xreplace({MEAN: symbol(MEAN.name, *indices)})
        if any(isinstance(index, str) for index in indices):
            return sympy.Indexed(name, *(sympy.Symbol(i) if isinstance(i, str) else i for i in indices))
        return symbol(name, *indices)

    polynomial, exponent = factor
    summands = (
        sympy.Mul(sympy.Rational(number), *(base(name, at) ** power for name, at, power in monomial))
        for number, monomial in polynomial
    )
    return sympy.Add(*summands) ** exponent

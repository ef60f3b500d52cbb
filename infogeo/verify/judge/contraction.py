"""The value of a sum of diagrams in one model, quickly enough for ten sites and a thousand diagrams.

The summed sites are placed one at a time. A table has a row for each placement so far, and a column for
each monomial of the coefficient that is still to come. A site on which nothing more depends is summed out.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cache
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from infogeo.verify.algebra import coefficients
from infogeo.verify.algebra.coefficients import CONSTANT, Coefficient, Lookup, Monomial, Opaque
from infogeo.verify.algebra.sums import DiagramSum, Shape
from infogeo.verify.evaluation.numeric import Precision, Scalar
from infogeo.verify.evaluation.to_sympy import value_of_number
from infogeo.verify.language.interpreter import RELATIONS

# Whole numbers of any size, or mpmath's numbers.
Exact = NDArray[np.object_]
Placements = dict[int, NDArray[np.intp]]


class Contraction:
    """A model of ``size`` sites, whose rational numbers come from ``lookup``. Others get ``digits``."""

    def __init__(self, size: int, lookup: Lookup, digits: int) -> None:
        self.size, self.lookup, self.digits = size, lookup, digits
        self.arithmetic = Precision(digits)
        self.couplings = cache(self._couplings)
        self.factor = cache(self._factor)

    def terms(self, total: DiagramSum, fixed: Mapping[int, int]) -> list[Scalar]:
        """The value of each sum. ``fixed`` places the sites that are not summed over."""
        return [self._value(shape, coefficient, fixed) for shape, coefficient in total.items()]

    def _couplings(self, bodies: int) -> tuple[Exact, NDArray[np.bool_], int]:
        """The numerators of J, where they are not zero, and their denominator."""
        scopes = list(permutations(range(self.size), bodies))
        values = (value_of_number(self.lookup("J", scope), self.digits) for scope in scopes)
        numerators, denominator = self._whole(values)
        tensor = np.zeros((self.size,) * bodies, dtype=object)
        for scope, numerator in zip(scopes, numerators, strict=True):
            tensor[scope] = numerator
        return tensor, tensor != 0, denominator

    def _factor(self, head: str | Opaque, sites: tuple[int, ...], power: int) -> Scalar:
        quantity = coefficients.to_sympy(coefficients.of_quantity(head, sites), self.lookup)
        return value_of_number(quantity, self.digits) ** power

    def _whole(self, values: Iterable[Scalar]) -> tuple[Exact, int]:
        """Numerators over one denominator: whole numbers are far quicker than Fractions."""
        values = list(values)
        if not all(isinstance(value, Fraction) for value in values):
            return np.array([self.arithmetic.rounded(value) for value in values], dtype=object), 1
        denominator = math.lcm(*(value.denominator for value in values))
        numerators = [value.numerator * (denominator // value.denominator) for value in values]
        return np.array(numerators, dtype=object), denominator

    def _value(self, shape: Shape, coefficient: Coefficient, fixed: Mapping[int, int]) -> Scalar:
        weights, denominator = self._whole(Fraction(w.numerator, w.denominator) for w in coefficient.values())
        table, columns = weights[None, :], list(coefficient)
        links = [*shape.edges, *(pair for _, *pair in shape.conditions)]
        links += [sites for _, sites in coefficients.quantities_of(coefficient)]
        at = {site: np.array([place]) for site, place in fixed.items()}
        placed = set(fixed)
        for site in [None, *_elimination_order(shape)]:
            rows = np.arange(len(table))
            if site is not None:
                rows = np.repeat(rows, self.size)
                at = {other: places[rows] for other, places in at.items()}
                at[site] = np.tile(np.arange(self.size), len(table))
                placed.add(site)

            def is_due(sites: Sequence[int], site: int | None = site) -> bool:
                return (site is None or site in sites) and placed.issuperset(sites)

            edges = [edge for edge in shape.edges if is_due(edge)]
            kept = np.ones(len(rows), dtype=bool)
            for edge in edges:
                kept &= self.couplings(len(edge))[1][tuple(at[end] for end in edge)]
            for kind, a, b in shape.conditions:
                if is_due((a, b)):
                    kept &= RELATIONS[kind](at[a], at[b])
            if not kept.any():
                return Fraction(0)
            table, at = table[rows[kept]], {other: places[kept] for other, places in at.items()}
            due = frozenset(factor for factor in CONSTANT.union(*columns) if is_due(factor[0][1]))
            table, columns, divisor = self._absorbed(table, columns, due, at)
            denominator *= divisor
            for edge in edges:
                numerators, _, divisor = self.couplings(len(edge))
                table = table * numerators[tuple(at[end] for end in edge)][:, None]
                denominator *= divisor
            needed = {end for link in links if not placed.issuperset(link) for end in link} & placed
            if len(needed | set(fixed)) < len(at):
                table, at = self._summed(table, {other: at[other] for other in needed | set(fixed)})
        if isinstance(total := table.sum(), int):
            total = Fraction(total)
        return self.arithmetic.multiply([Fraction(1, denominator), total])

    def _absorbed(
        self, table: Exact, columns: list[Monomial], due: Monomial, at: Placements
    ) -> tuple[Exact, list[Monomial], int]:
        """Multiply in the factors whose sites are all placed, and add the columns that then agree."""
        if not due:
            return table, columns, 1
        sites = sorted({site for (_, on), _ in due for site in on})
        _, first, kinds = np.unique(self._codes([at[s] for s in sites], len(table)), True, True)
        points = [{site: int(at[site][row]) for site in sites} for row in first]
        parts = _numbered(column & due for column in columns)

        def product(part: Monomial, point: dict[int, int]) -> Scalar:
            factors = [self.factor(head, tuple(map(point.get, on)), power) for (head, on), power in part]
            return self.arithmetic.multiply(factors)

        values, denominator = self._whole(product(part, point) for point in points for part in parts)
        values = values.reshape(len(points), len(parts))[:, [parts[column & due] for column in columns]]
        rests = _numbered(column - due for column in columns)
        groups = np.array([rests[column - due] for column in columns])
        return _added(table * values[kinds], groups, axis=1)[0], list(rests), denominator

    def _summed(self, table: Exact, at: Placements) -> tuple[Exact, Placements]:
        """Add the rows that agree on these sites."""
        table, first = _added(table, self._codes(list(at.values()), len(table)), axis=0)
        return table, {site: places[first] for site, places in at.items()}

    def _codes(self, places: list[NDArray[np.intp]], rows: int) -> NDArray[np.intp]:
        return sum((each * self.size**n for n, each in enumerate(places)), np.zeros(rows, dtype=np.intp))


def _numbered(monomials: Iterable[Monomial]) -> dict[Monomial, int]:
    return {monomial: number for number, monomial in enumerate(dict.fromkeys(monomials))}


def _added(table: Exact, groups: NDArray[np.intp], axis: int) -> tuple[Exact, NDArray[np.intp]]:
    """The sum of each group of rows or columns, in the order of their numbers, and one member of each."""
    order = np.argsort(groups, kind="stable")
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    return np.add.reduceat(table.take(order, axis), starts, axis), order[starts]


def _elimination_order(shape: Shape) -> list[int]:
    """Each next site is the one most tied to those before it, which keeps the table short."""
    links = [set(edge) for edge in set(shape.edges)]
    order: list[int] = []
    waiting = set(range(shape.size))
    while waiting:
        ties = {site: [len(link - waiting) for link in links if site in link] for site in sorted(waiting)}
        order.append(max(ties, key=lambda site: (sum(ties[site]), -len(ties[site]))))
        waiting.remove(order[-1])
    return order

"""The coefficient of a diagram: a polynomial in quantities that sit on its sites.

A quantity is a name with sites, such as ``("m", (0,))``. Whatever is not polynomial, such as
``log(1 + m[0])``, is one more quantity, kept whole until two coefficients are compared.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

import sympy
from sympy import Expr
from sympy.external.gmpy import MPQ

from infogeo.verify.evaluation.to_sympy import substituted, symbol

Leaf = tuple[str, tuple[int, ...]]
Quantity = tuple["str | Opaque", tuple[int, ...]]
Monomial = frozenset[tuple[Quantity, int]]
Coefficient = dict[Monomial, MPQ]
CONSTANT: Monomial = frozenset()
Lookup = Callable[[str, tuple[int, ...]], Expr]


@dataclass(frozen=True)
class Opaque:
    """An expression in named quantities, its ``leaves``, whose sites are numbered from 0."""

    expression: Expr
    leaves: frozenset[Leaf]


def of_number(value: int | Fraction | sympy.Rational) -> Coefficient:
    return {CONSTANT: sympy.QQ(value.numerator, value.denominator)} if value else {}


def of_quantity(name: str | Opaque, sites: tuple[int, ...] = ()) -> Coefficient:
    return {frozenset({((name, sites), 1)}): sympy.QQ.one}


def of_polynomial(expression: Expr, means: Sequence[Expr], sites: Sequence[int]) -> Coefficient:
    """A SymPy polynomial in symbols that stand for the means of these sites."""
    return {
        frozenset((("m", (site,)), power) for site, power in zip(sites, powers, strict=True) if power): weight
        for powers, weight in sympy.ring(means, sympy.QQ)[0](expression).items()
    }


def of_function(function: Callable[..., Expr], *arguments: Coefficient) -> Coefficient:
    """The coefficient that a function of SymPy expressions makes of others."""
    leaves = set().union(*map(leaves_of, arguments))
    sites = sorted({site for _, on in leaves for site in on})

    def slots(on: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(map(sites.index, on))

    expression = function(*(to_sympy(each, lambda name, on: symbol(name, slots(on))) for each in arguments))
    if expression.is_Rational:
        return of_number(expression)
    return of_quantity(Opaque(expression, frozenset((name, slots(on)) for name, on in leaves)), tuple(sites))


def leaves_of(coefficient: Coefficient) -> set[Leaf]:
    """The named quantities that a coefficient depends on."""
    leaves: set[Leaf] = set()
    for head, sites in quantities_of(coefficient):
        if isinstance(head, Opaque):
            leaves.update((name, tuple(sites[slot] for slot in slots)) for name, slots in head.leaves)
        else:
            leaves.add((head, sites))
    return leaves


def quantities_of(coefficient: Coefficient) -> set[Quantity]:
    return {quantity for quantity, _ in CONSTANT.union(*coefficient)}


def has_sites(coefficient: Coefficient) -> bool:
    return any(sites for _, sites in quantities_of(coefficient))


def reciprocal(term: Coefficient) -> Coefficient:
    """One over a coefficient with a single monomial."""
    ((monomial, weight),) = term.items()
    return {frozenset((quantity, -power) for quantity, power in monomial): 1 / weight}


def is_polynomial(coefficient: Coefficient) -> bool:
    """Whether its monomials are independent, so that it is zero only if it has none."""
    return all(isinstance(head, str) and len(sites) < 2 for head, sites in quantities_of(coefficient))


def accumulate(total: Coefficient, terms: Iterable[tuple[Monomial, MPQ]]) -> Coefficient:
    """Add terms to ``total``, in place."""
    for monomial, weight in terms:
        if monomial in total:
            weight += total[monomial]
            if not weight:
                del total[monomial]
                continue
        total[monomial] = weight
    return total


def subtract(left: Coefficient, right: Coefficient) -> Coefficient:
    return accumulate(dict(left), ((monomial, -weight) for monomial, weight in right.items()))


def multiply(left: Coefficient, right: Coefficient) -> Coefficient:
    combine = _product if quantities_of(left) & quantities_of(right) else frozenset.union
    return accumulate({}, ((combine(a, b), x * y) for a, x in left.items() for b, y in right.items()))


def _product(*monomials: Iterable[tuple[Quantity, int]]) -> Monomial:
    powers: dict[Quantity, int] = {}
    for monomial in monomials:
        for quantity, power in monomial:
            powers[quantity] = powers.get(quantity, 0) + power
    return frozenset([factor for factor in powers.items() if factor[1]])


def moved(coefficient: Coefficient, to: Mapping[int, int] | Sequence[int]) -> list[tuple[Monomial, MPQ]]:
    """The terms with each site moved to another. ``to`` may send two sites to one."""
    factors = CONSTANT.union(*coefficient)
    images = {old: (old[0], tuple([to[site] for site in old[1]])) for old, _ in factors}
    image = {(old, power): (images[old], power) for old, power in factors}.__getitem__
    collect = frozenset if len(set(images.values())) == len(images) else _product
    return [(collect(map(image, monomial)), weight) for monomial, weight in coefficient.items()]


def derivative(coefficient: Coefficient, quantity: Quantity) -> Coefficient:
    """The derivative of a polynomial."""
    return {
        _product(monomial, [(quantity, -1)]): weight * power
        for monomial, weight in coefficient.items()
        for factor, power in monomial
        if factor == quantity
    }


def to_sympy(coefficient: Coefficient, lookup: Lookup) -> Expr:
    """The SymPy expression, with the symbol or number that ``lookup`` gives for each named quantity."""
    values = {quantity: _value(quantity, lookup) for quantity in quantities_of(coefficient)}
    if all(value.is_Rational for value in values.values()):
        numbers = {quantity: sympy.QQ.from_sympy(value) for quantity, value in values.items()}
        terms = (math.prod(_powers(each, numbers), start=weight) for each, weight in coefficient.items())
        return sympy.QQ.to_sympy(sum(terms, sympy.QQ.zero))
    # Each product of opaque quantities is written once, which keeps later algebra on the expression short.
    groups = defaultdict(list)
    for monomial, weight in coefficient.items():
        opaque = frozenset(factor for factor in monomial if isinstance(factor[0][0], Opaque))
        groups[opaque].append(sympy.Mul(sympy.QQ.to_sympy(weight), *_powers(monomial - opaque, values)))
    return sympy.Add(*(sympy.Mul(sympy.Add(*terms), *_powers(key, values)) for key, terms in groups.items()))


def _powers(monomial: Monomial, values: Mapping[Quantity, Expr]) -> list[Expr]:
    return [values[quantity] ** power for quantity, power in monomial]


def _value(quantity: Quantity, lookup: Lookup) -> Expr:
    head, sites = quantity
    if not isinstance(head, Opaque):
        return lookup(head, sites)
    leaves = ((symbol(name, slots), name, tuple(sites[n] for n in slots)) for name, slots in head.leaves)
    return substituted(head.expression, {leaf: lookup(name, on) for leaf, name, on in leaves if leaf != 0})

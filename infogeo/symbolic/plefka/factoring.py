"""Sums of products of one-site polynomials, factored as one would by hand."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cache, reduce
from math import gcd, lcm
from operator import sub
from typing import TypeVar

from sympy.polys.rings import PolyElement

from infogeo.symbolic.plefka.vertices import CUMULANT_RING, MEAN_RING, cumulant
from infogeo.symbolic.sites.site import Site
from infogeo.symbolic.terms import VARIANCE, Factor, Monomial, Polynomial, Power

Exponents = tuple[int, ...]
Key = TypeVar("Key", bound=tuple[object, ...])
# A polynomial in several sites: for each term, the exponents of each site's variables.
Expanded = dict[tuple[Exponents, ...], Fraction | int]
Univariate = tuple[tuple[Exponents, Fraction | int], ...]


def factorise(
    site: Site, products: Sequence[tuple[Fraction, Sequence[PolyElement]]], labels: Sequence[int]
) -> tuple[Fraction, tuple[Factor, ...]]:
    """Σ weight · Π polynomials, as a number, factors of one site each, and at most one of several.

    ``labels`` are the indices that the sites get. A sum that vanishes has the number 0.
    """
    if len(products) == 1:
        (weight, contents), rest = products[0], []
    else:
        scale = lcm(*(weight.denominator for weight, _ in products))
        expanded = _expand([(int(weight * scale), factors) for weight, factors in products])
        if not expanded:
            return Fraction(0), ()
        contents = []
        for place in range(len(labels)):
            content, expanded = _split_off(site, expanded, place)
            contents.append(content)
        number, polynomial = _primitive(site, expanded, labels)
        weight, rest = number / scale, [(polynomial, 1)] if len(polynomial) > 1 else []
    factors: list[Factor] = []
    for content, label in zip(contents, labels, strict=True):
        constant, found = _one_site(site, content, label)
        if constant != 1:
            weight *= constant
        factors += found
    return weight, (*factors, *rest)


@cache
def plain_terms(polynomial: PolyElement) -> Univariate:
    """The terms, with Python's own numbers as coefficients."""
    return tuple(
        (powers, int(c.numerator) if c.denominator == 1 else Fraction(int(c.numerator), int(c.denominator)))
        for powers, c in polynomial.items()
    )


def _expand(products: Iterable[tuple[int, Sequence[PolyElement]]]) -> Expanded:
    """Multiply out, one site at a time, adding up products that agree on the sites still to come."""
    partial: dict[tuple[PolyElement, ...], Expanded] = defaultdict(lambda: defaultdict(int))
    for weight, factors in products:
        partial[tuple(factors)][()] += weight
    while () not in partial:
        following: dict[tuple[PolyElement, ...], Expanded] = defaultdict(lambda: defaultdict(int))
        for (first, *others), done in partial.items():
            total = following[tuple(others)]
            for powers, coefficient in plain_terms(first):
                for key, value in done.items():
                    total[(*key, powers)] += value * coefficient
        partial = following
    return {key: value for key, value in partial[()].items() if value}


def _split_off(site: Site, expanded: Expanded, place: int) -> tuple[PolyElement, Expanded]:
    """The greatest divisor that involves one site alone, and the quotient."""
    rows: dict[tuple[Exponents, ...], dict[Exponents, Fraction | int]] = defaultdict(dict)
    for key, value in expanded.items():
        rows[key[:place] + key[place + 1 :]][key[place]] = value
    normal = {others: _normalised(row) for others, row in rows.items()}
    shapes: set[Univariate] = {shape for _, shape in normal.values()}
    quotients: dict[Univariate, Univariate]
    if len(shapes) == 1:
        (content,) = shapes
        one = (0,) * len(content[0][0])
        quotients = {content: ((one, 1),)}
    elif site.variance is None:
        least = tuple(max(0, min(powers)) for powers in zip(*(key[place] for key in expanded), strict=True))
        content = ((least, 1),)
        quotients = {shape: tuple((tuple(map(sub, p, least)), c) for p, c in shape) for shape in shapes}
    else:
        content = reduce(_gcd, sorted(shapes, key=len))
        quotients = {shape: _quotient(shape, content) for shape in shapes}
    quotient = {
        (*others[:place], powers, *others[place:]): number * coefficient
        for others, (number, shape) in normal.items()
        for powers, coefficient in quotients[shape]
    }
    return (CUMULANT_RING if site.variance is None else MEAN_RING)(dict(content)), quotient


def _normalised(terms: Mapping[Key, Fraction | int]) -> tuple[Fraction | int, tuple[tuple[Key, int], ...]]:
    """A number times coprime whole coefficients, in sorted order with the first one positive."""
    items = sorted(terms.items())
    numerator = gcd(*[value.numerator for _, value in items]) * (1 if items[0][1] > 0 else -1)
    denominator = lcm(*[value.denominator for _, value in items])
    number = numerator if denominator == 1 else Fraction(numerator, denominator)
    return number, tuple([(key, value // number) for key, value in items])


@cache
def _gcd(first: Univariate, second: Univariate) -> Univariate:
    divisor, other = MEAN_RING(dict(first)), MEAN_RING(dict(second))
    return _normalised(dict(plain_terms(divisor.gcd(other))))[1] if other % divisor else first


@cache
def _quotient(dividend: Univariate, divisor: Univariate) -> Univariate:
    return plain_terms(MEAN_RING(dict(dividend)).exquo(MEAN_RING(dict(divisor))))


def _primitive(site: Site, expanded: Expanded, labels: Sequence[int]) -> tuple[Fraction, Polynomial]:
    """A number and a polynomial with coprime whole coefficients, lowest degree first."""
    names = [symbol.name for symbol in (CUMULANT_RING if site.variance is None else MEAN_RING).symbols]
    ranked = {(sum(abs(n) for powers in key for n in powers), key): value for key, value in expanded.items()}
    number, terms = _normalised(ranked)

    def monomial(key: tuple[Exponents, ...]) -> Monomial:
        sites = zip(key, labels, strict=True)
        return tuple(Power(names[n], (i,), p) for powers, i in sites for n, p in enumerate(powers) if p)

    return Fraction(number), tuple((value, monomial(key)) for (_, key), value in terms)


@cache
def _one_site(site: Site, polynomial: PolyElement, label: int) -> tuple[Fraction | int, list[Factor]]:
    if not polynomial:
        return 0, []
    factors: list[Factor] = []
    pieces = [(polynomial, 1)]
    if site.variance is not None:
        variance, power = cumulant(site, 2), 0
        while len(variance) > 1 and not polynomial % variance:
            polynomial, power = polynomial.exquo(variance), power + 1
        if power:
            factors.append((((1, (Power(VARIANCE, (label,)),)),), power))
        constant, pieces = _factor_list(polynomial)
        pieces = [(MEAN_RING(constant), 1), *pieces]
    number = Fraction(1)
    for piece, power in pieces:
        constant, primitive = _primitive(site, {(powers,): c for powers, c in plain_terms(piece)}, [label])
        number *= constant**power
        if primitive != ((1, ()),):
            factors.append((primitive, power))
    return (1 if number == 1 else number), factors


_factor_list = cache(PolyElement.factor_list)

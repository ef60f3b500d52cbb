"""The one-site factors V(n_1, …, n_r) of the diagram rule.

V is the mixed derivative, by g_{n_1} … g_{n_r} at g = 0, of the Legendre transform in h of
exp(Σ g_n ∂_h^n) ψ(h). The first derivative is the cumulant κ_n. Each further one is taken at fixed mean,
so the field must move to undo it:

    ∂κ_p/∂g_n = κ_{p+n} − κ_{p+1} κ_{n+1} / κ_2.

Polynomials are elements of ``sympy.polys.rings``, with negative powers of κ_2 allowed.
"""

from collections.abc import Callable
from functools import cache
from math import prod

import sympy
from sympy.polys.rings import PolyElement, ring

from infogeo.symbolic.diagrams import Legs
from infogeo.symbolic.kernel_spec import Formula
from infogeo.symbolic.plefka.networks import VertexKeys
from infogeo.symbolic.sites.measure import FIELD, MEAN, cumulants_from_moments
from infogeo.symbolic.sites.site import Site, resolve

HIGHEST_CUMULANT = 20  # Above the highest order, plus the derivatives that are taken of it.
CUMULANT_RING, *_GENERATORS = ring(["m", *(f"kappa{n}" for n in range(2, HIGHEST_CUMULANT + 1))], sympy.QQ)
MEAN_RING, _MEAN = ring([MEAN], sympy.QQ)
_KAPPA = dict(enumerate(_GENERATORS, start=1))
_INVERSE_METRIC = CUMULANT_RING({(0, -1, *[0] * (HIGHEST_CUMULANT - 2)): 1})


@cache
def generic_vertex(legs: Legs) -> PolyElement:
    """V in the cumulants.

    >>> generic_vertex((2, 2)).as_expr()
    kappa4 - kappa3**2/kappa2
    """
    *others, n = legs
    if not others:
        return _KAPPA[n]
    vertex = generic_vertex(tuple(others))
    return _chain_rule(vertex, lambda p: _KAPPA[p + n] - _KAPPA[p + 1] * _KAPPA[n + 1] * _INVERSE_METRIC)


@cache
def site_factor(site: Site, vertices: tuple[Legs, ...], derivatives: int = 0) -> PolyElement:
    """The product of V over the vertices on one site, differentiated by its mean."""
    if derivatives:
        factor = site_factor(site, vertices, derivatives - 1)
        if site.variance is not None:
            return factor.diff(_MEAN)
        return _chain_rule(factor, lambda p: _KAPPA[p + 1] * _INVERSE_METRIC)
    if len(vertices) > 1:
        return site_factor(site, vertices[:-1]) * site_factor(site, vertices[-1:])
    generic = generic_vertex(vertices[0]) if vertices else CUMULANT_RING.one
    return generic if site.variance is None else _in_mean(site, generic)


@cache
def cumulant(site: Site, n: int) -> PolyElement:
    """κ_n of a site whose variance is a polynomial in its mean: κ_{n+1} = κ_2 dκ_n/dm."""
    return _MEAN if n == 1 else MEAN_RING(site.variance) * cumulant(site, n - 1).diff(_MEAN)


def vertex_formula(name: str | Site, keys: VertexKeys) -> Formula:
    """The listed derivatives of V, in the mean or else in all the cumulants."""
    site = resolve(name)
    factors = [site_factor(site, (legs,), derivatives) for legs, derivatives in keys]
    if site.variance is None:
        return Formula(CUMULANT_RING.symbols, tuple(factor.as_expr() for factor in factors))
    if site.bounds or not site.variance.has(MEAN):
        return Formula((MEAN,), tuple(sympy.horner(factor.as_expr(), MEAN) for factor in factors))
    return _in_variance(site.variance, factors)


def _in_variance(variance: sympy.Expr, factors: list[PolyElement]) -> Formula:
    """The factors in the variance L and the mean's offset from the centre of its range.

    Powers of the mean itself would cancel where the range lies far from 0, as for the values 100 and 101.
    """
    L, offset, left, right = sympy.symbols("L offset left right")
    polynomial = sympy.Poly(variance, MEAN)
    leading, second, *_ = polynomial.all_coeffs()
    centre = -second / (polynomial.degree() * leading)
    roots = list(polynomial.ground_roots())
    steps = [(offset, MEAN - centre), (L, sympy.expand(variance.subs(MEAN, centre + offset)))]
    if len(roots) == 2:
        steps[1:] = [(left, MEAN - roots[0]), (right, MEAN - roots[1]), (L, leading * left * right)]

    def rewritten(factor: PolyElement) -> sympy.Expr:
        if factor == _MEAN:
            return MEAN
        quotient, remainder = divmod(factor, MEAN_RING(variance))
        lowest = sympy.expand(remainder.as_expr().subs(MEAN, centre + offset))
        return lowest + L * rewritten(quotient) if quotient else lowest

    return Formula((MEAN,), tuple(map(rewritten, factors)), tuple(steps))


def tilted_formula(site: Site, count: int) -> Formula:
    """ψ(h) − m·h and its first ``count`` derivatives by h: ψ'(h) − m, and then κ_2, κ_3, …

    A site's values are measured from m, so that nothing cancels or overflows near the field with that mean.
    """
    if not site.values:
        mean, *cumulants = site.cumulants(count)
        return Formula((FIELD, MEAN), (site.cgf - MEAN * FIELD, mean - MEAN, *cumulants))
    deviations, weights = (sympy.symbols(f"{letter}:{len(site.values)}") for letter in "dw")
    (total, excess), moments = sympy.symbols("z excess"), sympy.symbols(f"mu2:{count + 1}")
    pairs = list(zip(weights, deviations, strict=True))
    steps = [
        *((d, x - MEAN) for d, x in zip(deviations, site.values, strict=True)),
        *((w, given * sympy.exp(FIELD * d)) for (w, d), given in zip(pairs, site.weights, strict=True)),
        (total, sum(weights)),
        (excess, sum(w * d for w, d in pairs) / total),
        *((mu, sum(w * (d - excess) ** n for w, d in pairs) / total) for n, mu in enumerate(moments, 2)),
    ]
    cumulants = cumulants_from_moments([0, *moments])[1:]
    return Formula((FIELD, MEAN), (sympy.log(total), excess, *cumulants), tuple(steps))


def _chain_rule(polynomial: PolyElement, derivative_of: Callable[[int], PolyElement]) -> PolyElement:
    present = [p for p in _KAPPA if any(powers[p - 1] for powers in polynomial)]
    return sum((polynomial.diff(_KAPPA[p]) * derivative_of(p) for p in present), CUMULANT_RING.zero)


def _in_mean(site: Site, generic: PolyElement) -> PolyElement:
    depth = max(0, *(-powers[1] for powers in generic)) if generic else 0
    total = MEAN_RING.zero
    for powers, coefficient in (generic * _KAPPA[2] ** depth).items():
        factors = (cumulant(site, n) ** power for n, power in enumerate(powers, start=1) if power)
        total += prod(factors, start=MEAN_RING(coefficient))
    return total.exquo(cumulant(site, 2) ** depth)

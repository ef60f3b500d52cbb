"""Vertex factors of any site, in any kind of number, read straight from their polynomials."""

import threading
from fractions import Fraction
from functools import cache, lru_cache
from itertools import starmap
from math import gcd, lcm, prod
from typing import TypeAlias

import mpmath
import numpy as np
import sympy
from numpy.typing import ArrayLike

from infogeo.codegen.arithmetic import Arithmetic, Numbers
from infogeo.codegen.kernels import Kernel, load
from infogeo.codegen.printing import function_source
from infogeo.errors import InputError
from infogeo.symbolic.plefka.factoring import plain_terms
from infogeo.symbolic.plefka.networks import Vertex, VertexKeys
from infogeo.symbolic.plefka.vertices import site_factor, tilted_formula, vertex_formula
from infogeo.symbolic.sites.measure import FIELD, MEAN, cumulants_from_moments
from infogeo.symbolic.sites.site import Site

Number: TypeAlias = float | Fraction | mpmath.mpf | sympy.Expr
GUARD_DIGITS = 25  # Cumulants cancel near the end of the range. More digits cost only time.
NEWTON_STEPS = 2000  # A step at most doubles the field, and halving a step counts as one too.
MAX_FIELD_BITS = 200  # A field that grows past this is taken to diverge: the mean is out of range.
MAX_DEGREE = 200  # Of the polynomial whose rational roots are sought.


def interpreted_vertices(
    site: Site, arithmetic: Arithmetic, keys: VertexKeys, means: Numbers
) -> list[Numbers]:
    """The factors at each mean. A generic site takes a row of cumulants in place of each."""
    if not arithmetic.is_exact and site.variance is not None:
        variance, *factors = _vertex_kernel(site, (Vertex((2,)), *keys), arithmetic.is_float)(means)
        _require_means(means, variance < 0)
        return [0 * means + factor for factor in factors]
    polynomials = [plain_terms(site_factor(site, (legs,), derivatives)) for legs, derivatives in keys]
    used = [n for terms in polynomials for powers, _ in terms for n, power in enumerate(powers, 1) if power]
    variables = _variables(site, means, max(used, default=1), arithmetic)
    zero = variables[0] * 0

    def term(powers: tuple[int, ...], number: Fraction | int) -> Numbers:
        monomial = prod((variables[n] ** power for n, power in enumerate(powers) if power), start=zero + 1)
        return monomial * number.numerator / number.denominator

    return [sum(starmap(term, terms), zero) for terms in polynomials]


def _variables(site: Site, means: Numbers, count: int, arithmetic: Arithmetic) -> Numbers:
    """The mean, and the higher cumulants where they are not polynomials in it, as rows."""
    if site.cgf is None:
        if means.shape[1] < count:
            raise InputError(
                f"This order needs {count} cumulants for each site, but means has {means.shape[1]}."
            )
        if count > 1 and (means[:, 1] == 0).any():
            raise InputError("Each site's second cumulant, its variance, must be positive.")
        return means.T
    if site.variance is None:
        return np.array([_cumulants(site, mean, count, arithmetic) for mean in means], dtype=means.dtype).T
    _require_means(means, [bool(site.variance.subs(MEAN, mean).is_negative) for mean in means])
    return means[None]


def _require_means(means: Numbers, impossible: ArrayLike) -> None:
    if np.any(impossible):
        index = np.argmax(impossible)
        raise InputError(f"means[{index}] is {means[index]}, which this site's mean cannot be.")


@lru_cache(maxsize=64)
def _vertex_kernel(site: Site, keys: VertexKeys, floats: bool) -> Kernel:
    """The factors in a form that rounding does not spoil, for an array of floats or of mpmath numbers."""
    if floats:
        return load(function_source(vertex_formula(site, keys), "numpy"))
    one = load(function_source(vertex_formula(site, keys), "mpmath"), "mpmath")
    return lambda means: np.array([one(mean) for mean in means], dtype=object).T


def _cumulants(site: Site, mean: Number, count: int, arithmetic: Arithmetic) -> list[Number]:
    if isinstance(mean, sympy.Expr):
        if site.field is None:
            raise InputError(
                "This site's cumulants have no closed form in its mean. Use floats or mpmath numbers."
            )
        return [cumulant.subs(FIELD, site.field.subs(MEAN, mean)) for cumulant in site.cumulants(count)]
    if site.values:
        low, high = min(site.values), max(site.values)
        if not low < sympy.sympify(mean, strict=True) < high:
            raise InputError(f"This site's mean lies between {low} and {high}, not at {mean}.")
    if isinstance(mean, Fraction):
        chances = list(zip(_exact_chances(site, mean), site.values, strict=True))
        moments = [sum(p * x**power for p, x in chances) for power in range(1, count + 1)]
        return [Fraction(value.p, value.q) for value in cumulants_from_moments(moments)]
    context = _context(threading.get_ident())
    context.dps = (17 if arithmetic.is_float else mpmath.mp.dps) + GUARD_DIGITS
    precise = context.convert(mean)
    values = _tilted(site, max(count, 2), context)(_field(site, precise, context), precise)[2 : count + 1]
    return [mean, *map(float if arithmetic.is_float else mpmath.mpf, values)]


def _exact_chances(site: Site, mean: Fraction) -> list[sympy.Rational]:
    """The probability of each value at this mean, if all are rational."""
    gaps = [x - min(site.values) for x in site.values]
    spacing = sympy.Rational(gcd(*(gap.p for gap in gaps)), lcm(*(gap.q for gap in gaps)))
    if gaps and max(gaps) <= MAX_DEGREE * spacing and all(w.is_Rational for w in site.weights):
        tilt = sympy.Symbol("tilt")
        tilted = [w * tilt ** (gap / spacing) for w, gap in zip(site.weights, gaps, strict=True)]
        balance = sum(w * (x - mean) for x, w in zip(site.values, tilted, strict=True))
        for root in sympy.Poly(balance, tilt).ground_roots():
            if root > 0:
                return [(w / sum(tilted)).subs(tilt, root) for w in tilted]
    raise InputError(
        f"At the mean {mean} this site's cumulants are not known to be rational. Use floats or mpmath."
    )


@cache
def _context(thread: int) -> mpmath.MPContext:
    """A thread's own working precision. mpmath's global one is the user's, and all threads share it."""
    return mpmath.MPContext()


@lru_cache(maxsize=256)
def _tilted(site: Site, count: int, context: mpmath.MPContext) -> Kernel:
    """ψ(h) − m·h and its derivatives, even where a closed form reads 0/0 at h = 0."""
    function = load(function_source(tilted_formula(site, count), "mpmath"), "mpmath", context)
    if site.values:
        return function

    def guarded(field: mpmath.mpf, mean: mpmath.mpf) -> tuple[mpmath.mpf, ...]:
        field = field or context.eps**2
        # Each derivative of such a form cancels one more power of h.
        with context.extraprec((count + 2) * max(0, -context.mag(field))):
            return function(field, mean)

    return guarded


def _field(site: Site, mean: mpmath.mpf, context: mpmath.MPContext) -> mpmath.mpf:
    """Minimise the convex ψ(h) − m·h by Newton's method, halving any step that does not descend."""
    local, values = _tilted(site, 2, context), site.values
    field, share = context.zero, 1
    value, slope, curvature = local(field, mean)
    # The field that moves the mean appreciably, or less.
    unit = context.convert(1 / (max(values) - min(values))) if values else min(1, curvature**-0.5)
    tolerance = context.mpf(10) ** (GUARD_DIGITS // 2 - context.dps)
    for _ in range(NEWTON_STEPS):
        step = -slope / curvature
        if abs(step) <= tolerance * (unit + abs(field)):
            return field
        step *= share / max(1, abs(step) / (unit + abs(field)))
        try:
            trial = local(field + step, mean)
        except ZeroDivisionError:  # The end of the domain.
            trial = (context.inf, 0, 0)
        real = all(context.im(part) == 0 for part in trial)
        if real and trial[2] > 0 and trial[0] <= value + tolerance * (1 + abs(value)):
            field, (value, slope, curvature), share = field + step, trial, 1
        else:
            share /= context.mpf(2)
        if context.mag(field / unit) > MAX_FIELD_BITS:
            break
    raise InputError(f"No field gives this site the mean {context.nstr(mean)}.")

"""Vertex factors of any site, in any kind of number, read straight from their polynomials."""

from fractions import Fraction
from functools import cache
from math import lcm, prod
from typing import Any

import mpmath
import numpy as np
import sympy

from infogeo.codegen.kernels import Kernel, load
from infogeo.codegen.printing import function_source
from infogeo.codegen.series import VertexKeys, Vertices
from infogeo.errors import InputError
from infogeo.symbolic.factoring import plain_terms
from infogeo.symbolic.formula import Formula
from infogeo.symbolic.sites import FIELD, MEAN, Site, resolve
from infogeo.symbolic.vertices import site_factor

GUARD_DIGITS = 25
NEWTON_STEPS = 200


def interpreted_vertices(name: str | Site, arithmetic: str) -> Vertices:
    """As ``compiled_vertices``. A generic site takes a row of cumulants in place of each mean."""
    site = resolve(name)

    def vertices(keys: VertexKeys, means: Any) -> list[Any]:
        polynomials = [plain_terms(site_factor(site, (legs,), derivatives)) for legs, derivatives in keys]
        count = max(
            (
                n + 1
                for terms in polynomials
                for powers, _ in terms
                for n, power in enumerate(powers)
                if power
            ),
            default=1,
        )
        variables = _variables(site, means, count, arithmetic)
        zero = variables[0] * 0
        return [
            sum((_term(zero + 1, powers, number, variables) for powers, number in terms), zero)
            for terms in polynomials
        ]

    return vertices


def _term(one: Any, powers: tuple[int, ...], number: Fraction | int, variables: Any) -> Any:
    monomial = prod((variables[n] ** power for n, power in enumerate(powers) if power), start=one)
    return monomial * number.numerator / number.denominator


def _variables(site: Site, means: Any, count: int, arithmetic: str) -> Any:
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
    for index, mean in enumerate(means):
        if site.variance.subs(MEAN, mean).is_negative:
            raise InputError(f"means[{index}] is {mean}, which this site's mean cannot be.")
    return [means]


def _cumulants(site: Site, mean: Any, count: int, arithmetic: str) -> list[Any]:
    if isinstance(mean, sympy.Expr):
        if site.field is None:
            raise InputError(
                "This site's cumulants have no closed form in its mean. Use floats or mpmath numbers."
            )
        return [cumulant.subs(FIELD, site.field.subs(MEAN, mean)) for cumulant in site.cumulants(count)]
    if site.values and not min(site.values) < sympy.sympify(mean, strict=True) < max(site.values):
        raise InputError(
            f"This site's mean lies between {min(site.values)} and {max(site.values)}, not at {mean}."
        )
    if arithmetic == "rational":
        field = _exact_field(site, mean)
        exact = [cumulant.subs(FIELD, field) for cumulant in site.cumulants(count)]
        return [Fraction(value.p, value.q) for value in exact]
    with mpmath.extradps(GUARD_DIGITS):
        values = _compiled(site, max(count, 2))(_field(site, mpmath.mpf(mean)))[1 : count + 1]
    return [mpmath.mpf(value) for value in values]


def _exact_field(site: Site, mean: Fraction) -> sympy.Expr:
    """The field with this mean, if it makes every probability rational."""
    if site.values:
        unit = lcm(*(value.q for value in site.values))
        tilt = sympy.Symbol("tilt")
        balance = sum(
            w * (x - mean) * tilt ** int((x - min(site.values)) * unit)
            for x, w in zip(site.values, site.weights, strict=True)
        )
        for root in sympy.Poly(balance, tilt).ground_roots():
            if root > 0:
                return unit * sympy.log(root)
    raise InputError(
        f"At the mean {mean} this site's cumulants are not known to be rational. Use floats or mpmath."
    )


@cache
def _compiled(site: Site, count: int) -> Kernel:
    """ψ and its derivatives at the working precision, even where a closed form reads 0/0 at h = 0."""
    function = load(
        function_source(Formula((FIELD,), (site.cgf, *site.cumulants(count))), "mpmath"), "mpmath"
    )

    def guarded(field: Any) -> Any:
        field = field or mpmath.mp.eps**2
        # Each derivative of such a form cancels one more power of h.
        with mpmath.extraprec((count + 2) * max(0, -mpmath.mag(field))):
            return function(field)

    return guarded


def _field(site: Site, mean: Any) -> Any:
    """Minimise the convex ψ(h) − m·h by Newton's method, halving any step that does not descend."""
    local = _compiled(site, 2)
    field = mpmath.mpf(0)
    cgf, slope, curvature = local(field)
    tolerance = mpmath.mpf(10) ** (GUARD_DIGITS // 2 - mpmath.mp.dps)
    step = (mean - slope) / curvature
    for _ in range(NEWTON_STEPS):
        if abs(mean - slope) <= tolerance * curvature:
            return field
        trial = local(field + step)
        if (
            all(mpmath.im(value) == 0 for value in trial)
            and trial[2] > 0
            and trial[0] - mean * step <= cgf + tolerance
        ):
            field, (cgf, slope, curvature) = field + step, trial
            step = (mean - slope) / curvature
            step /= max(1, abs(step) / (1 + abs(field)))
        else:
            step /= 2
    raise InputError(f"No field gives this site the mean {mpmath.nstr(mean)}.")

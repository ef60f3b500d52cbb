"""What an exported program computes from each mean: the field, the entropy and the vertex factors.

Programs have doubles only, so the forms here neither cancel nor overflow inside the site's range.
"""

from typing import NamedTuple

import sympy

from infogeo.errors import InputError
from infogeo.symbolic.plefka.networks import VertexKeys
from infogeo.symbolic.plefka.vertices import tilted_formula, vertex_formula
from infogeo.symbolic.sites.measure import FIELD, MEAN
from infogeo.symbolic.sites.site import Site

X = sympy.Symbol("x")  # The field: in a program, h is the model's.
LARGEST_FRACTION = 1000  # Products of a few such integers overflow in no language.
IN_EVERY_LANGUAGE = (
    *(sympy.exp, sympy.log, sympy.Abs),
    *(sympy.sin, sympy.cos, sympy.tan, sympy.asin, sympy.acos, sympy.atan),
    *(sympy.sinh, sympy.cosh, sympy.tanh, sympy.asinh, sympy.acosh, sympy.atanh),
)


class Root(NamedTuple):
    """The zero of ``excess``, which rises with the step's own symbol, between ``low`` and ``high``."""

    excess: sympy.Expr
    low: sympy.Expr
    high: sympy.Expr


Step = tuple[sympy.Symbol, sympy.Expr | Root]


def site_steps(site: Site, keys: VertexKeys) -> tuple[list[Step], dict[str, sympy.Expr]]:
    """Named intermediate values, in order, and then ``entropy``, ``field`` and the factors ``v0``, …"""
    if not site.values and site.field is None:
        raise InputError(
            "A program needs the site's values, or else its field in closed form in the mean. For this "
            "site use the formulas, or evaluate() and gradient()."
        )
    formula = vertex_formula(site, keys)
    used = sympy.Tuple(*formula.results).free_symbols
    count = max((n for n, symbol in enumerate(formula.arguments, 1) if symbol in used), default=1)
    tilted = tilted_formula(site, count)
    entropy, _, *cumulants = (result.subs(FIELD, X) for result in tilted.results)
    inner, cumulants = sympy.cse(cumulants, symbols=sympy.numbered_symbols("c"))
    steps = [
        *_field_steps(site),
        *((symbol, value.subs(FIELD, X)) for symbol, value in tilted.steps),
        *inner,
        *zip(formula.arguments[1:], cumulants, strict=False),
        *formula.steps,
    ]
    shared, results = sympy.cse([entropy, X, *formula.results], symbols=sympy.numbered_symbols("s"))
    names = ["entropy", "field", *(f"v{number}" for number in range(len(keys)))]
    steps = [(symbol, _in_doubles(value)) for symbol, value in (*steps, *shared)]
    results = list(map(_in_doubles, results))
    return _needed(steps, results), dict(zip(names, results, strict=True))


def _field_steps(site: Site) -> list[Step]:
    """Steps that end in x, the field that gives the mean."""
    if not site.values:
        return _polished_field(site)
    (low, first), *middle, (high, last) = sorted(zip(site.values, site.weights, strict=True))
    above, below = sympy.symbols("above below")
    # A mean out of range makes one of these roots fail, and with it the whole result.
    steps: list[Step] = [(above, sympy.sqrt(MEAN - low)), (below, sympy.sqrt(high - MEAN))]
    balance = sympy.log(above / below) + sympy.log(first / last) / 2
    if not middle:
        return [*steps, (X, 2 * balance / (high - low))]
    if site.is_evenly_three_valued:
        # The root of a quadratic in exp(x·spacing), in the form that never cancels.
        centre, weight = middle[0]
        pull = sympy.asinh((MEAN - centre) / (above * below) * weight / sympy.sqrt(4 * first * last))
        return [*steps, (X, (balance + pull) / (high - centre))]
    # At the root the tilted weights add up to exp H, so none exceeds the total at zero field.
    total = sum(site.weights)
    pairs = zip(site.values, site.weights, strict=True)
    excess = sum(weight * (value - MEAN) * sympy.exp(X * (value - MEAN)) for value, weight in pairs)
    root = Root(excess, -sympy.log(total / first) / above**2, sympy.log(total / last) / below**2)
    return [*steps, (X, root)]


def _polished_field(site: Site) -> list[Step]:
    """A closed form that SymPy found may cancel. Two of Newton's steps restore the digits."""
    if site.variance is not None:
        return [(X, site.field)]
    mean, variance = site.cumulants(2)
    newton = FIELD - (mean - MEAN) / variance
    rough, better = sympy.symbols("rough better")
    return [(rough, site.field), (better, newton.subs(FIELD, rough)), (X, newton.subs(FIELD, better))]


def _needed(steps: list[Step], results: list[sympy.Expr]) -> list[Step]:
    """The steps that the results depend on."""
    wanted, kept = sympy.Tuple(*results).free_symbols, []
    for symbol, value in reversed(steps):
        if symbol in wanted:
            wanted |= (sympy.Tuple(*value) if isinstance(value, Root) else value).free_symbols
            kept.append((symbol, value))
    return kept[::-1]


def _in_doubles(value: sympy.Expr | Root) -> sympy.Expr | Root:
    """Every constant as a double, except small fractions. No language then meets a long integer or a name."""
    if isinstance(value, Root):
        return Root(*map(_in_doubles, value))
    if value.is_number:
        return _constant(value)
    if value.is_Function and not isinstance(value, IN_EVERY_LANGUAGE):
        raise InputError(
            f"This site needs the function {value.func}, which programs do not have. Use the formulas, or "
            "evaluate() and gradient()."
        )
    return value.func(*map(_in_doubles, value.args)) if value.args else value


def _constant(number: sympy.Expr) -> sympy.Expr:
    if number.is_Rational and max(abs(number.p), number.q) <= LARGEST_FRACTION:
        return number
    rounded = number.evalf(17)
    if not rounded.is_Float or not 1e-300 < abs(rounded) < 1e300:
        raise InputError(
            f"This site needs the constant {rounded:.3}, which is no double. Rescale its values or weights."
        )
    return rounded

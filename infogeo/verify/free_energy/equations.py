"""Finding the effective field in a mean-field equation, however the equation is arranged."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import product

import sympy

from infogeo.symbolic.zero import lowest_terms
from infogeo.verify.algebra import coefficients
from infogeo.verify.algebra.coefficients import Coefficient
from infogeo.verify.codings import Coding, starting_with
from infogeo.verify.evaluation.to_sympy import Symbolic, is_rational, substituted, symbol
from infogeo.verify.language.interpreter import Scope
from infogeo.verify.language.size_limits import measure
from infogeo.verify.language.syntax import Call, Multiply, Node, Number, Place, Use, children, names_in
from infogeo.verify.pointwise.domain import Domain
from infogeo.verify.pointwise.equality import compare_with_zero
from infogeo.verify.verdict import Verdict, weakest
from infogeo.verify.with_indices import identity_verdict

_FIELD = symbol("field")
_RATES = [Fraction(sign * rate) for rate in (1, 2, Fraction(1, 2)) for sign in (1, -1)]


def has_field_in_function(node: Node) -> bool:
    """Whether J or h stands inside a function, as they do in tanh(h[i] + ...)."""
    return next(_fields(node), None) is not None


def effective_field(residual: Node, index: str, coding: Coding, place: Place) -> tuple[Node, Verdict]:
    """The x for which ``residual = 0`` says that m[index] is the mean of one unit in the field x.

    With it comes the verdict that it says so.
    """
    measure(residual, None, [index])
    fields, mean, domain = list(_fields(residual)), symbol("m", [index]), Domain(coding)
    same = {node: identity_verdict(node, fields[0], domain) for node in fields if node is not fields[0]}
    symbols = {x: _FIELD if same.get(x, True) else symbol("other", [n]) for n, x in enumerate(fields)}
    outline = _Outline(symbols).value(residual, {index: index})
    slope = outline.diff(mean)
    is_linear = not slope.has(mean) and not compare_with_zero(slope, domain)
    for tried, rate in product(starting_with(coding) if is_linear else [], _RATES):
        solution = tried.response(sympy.S(rate) * _FIELD)
        if verdict := compare_with_zero(substituted(outline, {mean: solution}), domain):
            if tried != coding:
                raise place.error(f"this is an equation for {tried.units}; state site = {tried.name}")
            return Multiply((Number(rate), fields[0])), weakest([verdict, *filter(None, same.values())])
    usual = coding.response_name
    raise place.error(f"for {coding.units}, write the equation as m[i] = {usual}(...), or solve it for h[i]")


def entropy_factor(local: Coefficient, coding: Coding) -> Coefficient:
    """The c for which a function of one mean has the slope of c times the field that gives this mean.

    So atanh(m) and log((1 + m)/(1 - m))/2 both give 1. If there is no such c, it is 0.
    """
    sited = (monomial for monomial in local if coefficients.has_sites({monomial: 1}))
    parameters = {frozenset(factor for factor in next(sited, ()) if not factor[0][1]): sympy.QQ.one}
    mean = symbol("m")
    scaled = coefficients.multiply(local, coefficients.reciprocal(parameters))
    function = coefficients.to_sympy(scaled, lambda name, on: mean if name == "m" else symbol(name, on))
    slope = function.diff(mean) * coding.variance(mean)
    fraction = lowest_terms(slope) if is_rational(slope) else None
    if not fraction or not (ratio := fraction[0] / fraction[1]).is_Rational:
        return {}
    return coefficients.multiply(parameters, coefficients.of_number(ratio))


def _fields(node: Node) -> Iterator[Node]:
    if isinstance(node, Call | Use) and names_in(*children(node)) & {"J", "h"}:
        yield from children(node)
    else:
        for child in children(node):
            yield from _fields(child)


class _Outline(Symbolic):
    """The formula with one symbol for its effective field. Another field gets another symbol."""

    def __init__(self, symbols: dict[Node, sympy.Symbol]) -> None:
        super().__init__()
        self.symbols = symbols

    def value(self, node: Node, scope: Scope) -> sympy.Expr:
        return self.symbols[node] if node in self.symbols else super().value(node, scope)

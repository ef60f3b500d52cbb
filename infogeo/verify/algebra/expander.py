"""Multiplying a formula out into a sum of diagrams."""

import math
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import partial, reduce
from itertools import count

from infogeo.errors import InputError, TooLargeError
from infogeo.verify.algebra import coefficients, sums
from infogeo.verify.algebra.coefficients import CONSTANT, Coefficient
from infogeo.verify.algebra.sums import NO_SUM, DiagramSum
from infogeo.verify.evaluation.to_sympy import Symbolic
from infogeo.verify.language.interpreter import Interpreter, Scope
from infogeo.verify.language.syntax import Call, Name, Node, NoValue, Raise, SiteSum, walk

_FIRST_SUMMED_SITE = -100  # Below every root.
# Work allowed for any formula, and more for each of its nodes, in products of two monomials.
_ALLOWANCE, _ALLOWANCE_PER_NODE = 250_000, 400
_MAX_FUNCTION_TERMS = 2000


class NotPolynomial(InputError):
    """A coupling or a sum stands inside a function or a denominator."""


class Budget:
    """The work left for one claim. It is charged before each step, so a refusal is quick."""

    def __init__(self, *formulas: Node, allowance: float = _ALLOWANCE) -> None:
        self.left = allowance + _ALLOWANCE_PER_NODE * sum(1 for _ in walk(*formulas))

    def spend(self, work: float) -> None:
        self.left -= work
        if self.left < 0:
            raise TooLargeError(
                "multiplied out, the formula has too many terms for its length; "
                "lower its powers, or use fewer summation indices in one product"
            )


def coupling(*sites: int) -> DiagramSum:
    if len(sites) < 2:
        raise InputError("J needs two or more indices, as in J[i,j]")
    return sums.unit([sites])


class Expander(Interpreter[DiagramSum, int]):
    """Expands formulas up to a degree in J. ``supplied`` gives the names that are not mere quantities."""

    def __init__(
        self, budget: Budget, supplied: Mapping[str, Callable[..., DiagramSum]], degree: float = math.inf
    ) -> None:
        super().__init__()
        self.budget, self.supplied, self.degree = budget, supplied, degree
        self.fresh = count(_FIRST_SUMMED_SITE, -1)

    def number(self, value: Fraction) -> DiagramSum:
        return sums.number(value)

    def quantity(self, node: Name, sites: tuple[int, ...]) -> DiagramSum:
        if node.name in self.supplied:
            return self.supplied[node.name](*sites)
        return sums.plain(coefficients.of_quantity(node.name, sites))

    def relation(self, kind: str, left: int, right: int) -> DiagramSum:
        if kind in ("==", "!=") and min(left, right) > _FIRST_SUMMED_SITE:
            return super().relation(kind, left, right)
        kinds = ("<", "==") if kind == "<=" else (kind,)
        return sums.add(*(sums.unit(conditions=[(each, left, right)]) for each in kinds))

    def add(self, terms: Sequence[DiagramSum]) -> DiagramSum:
        self.budget.spend(sum(map(sums.weight, terms)) / 4)
        return sums.add(*terms)

    def multiply(self, factors: Sequence[DiagramSum]) -> DiagramSum:
        return reduce(self.times, sorted(factors, key=sums.weight)) if factors else sums.number(1)

    def times(self, left: DiagramSum, right: DiagramSum) -> DiagramSum:
        if self.degree == math.inf:
            self.budget.spend(sums.weight(left) * sums.weight(right) + 5 * len(left) * len(right))
        product = sums.multiply(left, right, self.degree)
        if self.degree < math.inf:
            self.budget.spend(sums.weight(product))
        return product

    def power(self, node: Raise, base: DiagramSum, exponent: DiagramSum) -> DiagramSum:
        power = _scalar(exponent, node, "an exponent")
        number = power.get(CONSTANT, 0)
        if set(power) <= {CONSTANT} and number.denominator == 1:
            if number >= 0:
                return self.multiply([base] * int(number))
            divisor = _scalar(base, node, "a denominator")
            if not divisor:
                raise NoValue(node.place.point("division by zero"))
            if len(divisor) == 1 and not coefficients.has_sites(divisor):
                return self.multiply([sums.plain(coefficients.reciprocal(divisor))] * int(-number))
        return sums.plain(
            coefficients.of_function(partial(Symbolic().power, node), _scalar(base, node, "a root"), power)
        )

    def call(self, node: Call, argument: DiagramSum) -> DiagramSum:
        inside = _scalar(argument, node, f"{node.function}(...)")
        return sums.plain(coefficients.of_function(partial(Symbolic().call, node), inside))

    def sum(self, node: SiteSum, scope: Scope) -> DiagramSum:
        sites = {index: next(self.fresh) for index in node.binds(scope)}
        inner = {**scope, **sites}
        total = self.multiply([self.value(part, inner) for part in (*node.conditions, node.body)])
        self.budget.spend(sums.weight(total) * len(sites))
        return reduce(sums.summed, sites.values(), total)


def _scalar(value: DiagramSum, node: Call | Raise, where: str) -> Coefficient:
    if set(value) - {NO_SUM}:
        raise NotPolynomial(
            node.place.point(f"J, sums and deltas cannot stand in {where}; expand the formula in powers of J")
        )
    if sums.weight(value) > _MAX_FUNCTION_TERMS:
        raise TooLargeError(node.place.point(f"{where} may hold at most {_MAX_FUNCTION_TERMS} terms"))
    return value.get(NO_SUM, {})

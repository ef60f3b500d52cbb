"""Where two reduced formulas differ."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import sympy

from infogeo.verify.algebra import coefficients
from infogeo.verify.algebra.basis import Order, Reduced, RootedGraph
from infogeo.verify.algebra.coefficients import Coefficient
from infogeo.verify.algebra.sums import SINGULAR
from infogeo.verify.evaluation.noisy import DIGITS
from infogeo.verify.language.syntax import NoValue
from infogeo.verify.pointwise.domain import Domain
from infogeo.verify.pointwise.equality import POINTS, compare_with_zero
from infogeo.verify.verdict import Verdict


@dataclass(frozen=True)
class Difference:
    """A graph with two coefficients, when its sites are numbered in ``order``.

    ``witness`` is a point at which they differ, if they are not polynomials.
    """

    graph: RootedGraph
    order: Order
    claimed: Coefficient
    right: Coefficient
    depends_on_order: bool = False
    witness: Mapping[str, sympy.Rational] = field(default_factory=dict)


@dataclass
class Comparer:
    """Compares coefficients, and remembers whether any were found equal by numbers alone."""

    domain: Domain
    exact: bool = field(default=True, init=False)

    def witness(self, left: Coefficient, right: Coefficient) -> Mapping[str, sympy.Rational] | None:
        """None if they are equal, and otherwise those values that it takes to tell them apart."""
        gap = coefficients.subtract(left, right)
        if coefficients.is_polynomial(gap):
            return {} if gap else None
        expression = coefficients.to_sympy(gap, self.domain.quantity)
        if expression.has(sympy.zoo, sympy.nan):
            raise NoValue(SINGULAR)
        verdict = compare_with_zero(expression, self.domain)
        self.exact &= verdict.status != "consistent"
        return verdict.counterexample.point if verdict.counterexample else None

    def differences(self, claimed: Reduced, right: Reduced) -> Iterator[Difference]:
        """The graphs that differ, smallest first. ``right`` must not depend on the order of the sites."""
        for graph in sorted({*claimed, *right}):
            absent: list[tuple[Order, Coefficient]] = [(tuple(range(graph.size)), {})]
            ((_, wanted),), cases = right.get(graph, absent), claimed.get(graph, absent)
            for order, coefficient in cases:
                if (witness := self.witness(coefficient, wanted)) is not None:
                    varies = any(self.witness(coefficient, other) is not None for _, other in cases)
                    yield Difference(graph, order, coefficient, wanted, varies, witness)
                    break

    def agree(self, claimed: Reduced, right: Reduced) -> bool:
        return next(self.differences(claimed, right), None) is None

    def acceptance(self, claim: str) -> Verdict:
        """The verdict when no graph differs."""
        if self.exact:
            return Verdict(claim, "proved", "for every N, diagram by diagram")
        method = f"for every N, with some coefficients compared only at {POINTS} points to {DIGITS} digits"
        return Verdict(claim, "consistent", method)

"""Where two reduced formulas differ."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import sympy

from infogeo.errors import InputError
from infogeo.verify import coefficients
from infogeo.verify.basis import Graph, Order, Reduced
from infogeo.verify.coefficients import Coefficient
from infogeo.verify.pointwise import DIGITS, POINTS, Ranges, compare_at_points
from infogeo.verify.to_sympy import symbol
from infogeo.verify.verdict import Verdict

SINGULAR = "the formula has no finite value where two indices agree; sum over distinct ones"


@dataclass(frozen=True)
class Difference:
    """A graph with two coefficients, when its sites are numbered in ``order``."""

    graph: Graph
    order: Order
    claimed: Coefficient
    right: Coefficient
    depends_on_order: bool = False


@dataclass
class Comparer:
    """Compares coefficients, and remembers whether any were found equal by numbers alone."""

    ranges: Ranges
    exact: bool = field(default=True, init=False)

    def equal(self, left: Coefficient, right: Coefficient) -> bool:
        gap = coefficients.subtract(left, right)
        if coefficients.is_polynomial(gap):
            return not gap
        expression = coefficients.to_sympy(gap, symbol)
        if expression.has(sympy.zoo, sympy.nan):
            raise InputError(SINGULAR)
        verdict = compare_at_points("", expression, sympy.S.Zero, self.ranges)
        self.exact &= verdict.status != "consistent"
        return verdict.holds

    def differences(self, claimed: Reduced, right: Reduced) -> Iterator[Difference]:
        """The graphs that differ, smallest first. ``right`` must not depend on the order of the sites."""
        for graph in sorted({*claimed, *right}):
            absent: list[tuple[Order, Coefficient]] = [(tuple(range(graph.size)), {})]
            ((_, wanted),), cases = right.get(graph, absent), claimed.get(graph, absent)
            for order, coefficient in cases:
                if not self.equal(coefficient, wanted):
                    varies = not all(self.equal(coefficient, other) for _, other in cases)
                    yield Difference(graph, order, coefficient, wanted, varies)
                    break

    def agree(self, claimed: Reduced, right: Reduced) -> bool:
        return next(self.differences(claimed, right), None) is None

    def acceptance(self, claim: str) -> Verdict:
        """The verdict when no graph differs."""
        if self.exact:
            return Verdict(claim, "proved", "for every N, diagram by diagram")
        method = f"for every N, with some coefficients compared only at {POINTS} points to {DIGITS} digits"
        return Verdict(claim, "consistent", method)

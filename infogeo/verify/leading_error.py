"""The leading error of an inverse formula, as diagrams in the couplings and for every N.

At fixed means, linear response gives Cinv = 1/L − ∂²(A_1 + A_2 + ...), and C follows as a geometric series.
"""

from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import sympy

from infogeo.errors import InputError, TooLargeError
from infogeo.verify import coefficients, sums
from infogeo.verify.basis import reduced, root
from infogeo.verify.convention import mean_ranges
from infogeo.verify.differences import Comparer, Difference
from infogeo.verify.expander import Budget, Expander, coupling
from infogeo.verify.interpreter import Scope
from infogeo.verify.sums import DiagramSum
from infogeo.verify.syntax import Node, Sum, walk
from infogeo.verify.target import diagrams, variance
from infogeo.verify.taylor import NoSeries, Taylor
from infogeo.verify.to_sympy import symbol
from infogeo.verify.wording import Wording

MAX_ORDER = 5
_FIRST, _SECOND, _BETWEEN = root(0), root(1), root(2)
_EXTRA_TERMS = (0, 2, 4)


@dataclass(frozen=True)
class LeadingError:
    """The lowest order at which the formula differs from J[i,j], and the difference there."""

    order: int
    terms: list[str]
    exact: bool

    @property
    def lines(self) -> list[str]:
        """The terms with their signs."""
        return [self.terms[0], *(f"+ {term}".replace("+ -", "- ", 1) for term in self.terms[1:])]


def leading_error(formula: Node, site: str, order: int) -> LeadingError | None:
    """The leading error if it is of at most this order, and the formula has a Taylor series."""
    if not 0 <= order <= MAX_ORDER:
        return None
    comparer, budget = Comparer(mean_ranges(site)), Budget(formula)
    try:
        series = _SeriesExpander(budget, site, order).value(formula, {"i": _FIRST, "j": _SECOND})
        error = sums.add(series, sums.multiply(coupling(_FIRST, _SECOND), sums.number(-1)))
        found = list(comparer.differences(reduced(error, 2, budget), {}))
    except (NoSeries, InputError, TooLargeError):
        return None
    if not found:
        return None
    lowest = min(len(each.graph.edges) for each in found)
    terms = [_text(each, site) for each in found if len(each.graph.edges) == lowest]
    return LeadingError(lowest, terms, comparer.exact)


def _text(found: Difference, site: str) -> str:
    if found.depends_on_order:
        return "(a term that depends on the numbering of the sites)"
    wording = Wording(site, ("i", "j"))
    summand = wording.summand(found.graph, found.claimed)
    factor = wording.text(summand, enclosed=True)
    return wording.term(found.graph, factor * (factor != "1"))


class _SeriesExpander(Expander):
    """Expands each part without sums in C and Cinv, and those in J. Inside sums, only polynomials pass."""

    def __init__(self, budget: Budget, site: str, order: int) -> None:
        entries = {"C": _covariance(site, order), "Cinv": _inverse_covariance(site, order)}
        super().__init__(budget, {name: partial(_entry, matrix) for name, matrix in entries.items()}, order)
        self.site, self.order = site, order
        self.small: dict[Any, DiagramSum] = {}

    def value(self, node: Node, scope: Scope) -> DiagramSum:
        outermost = all(site in (_FIRST, _SECOND) for site in scope.values())
        if not outermost or any(isinstance(part, Sum) for part in walk(node)):
            return super().value(node, scope)
        for extra in _EXTRA_TERMS:
            series = Taylor(self.terms_of, self.order + 2 + extra).value(node, scope)
            if series.precision > self.order and series.valuation >= 0:
                return self.add(
                    [self.substituted(term) for n, term in series.terms.items() if n <= self.order]
                )
        raise NoSeries

    def terms_of(self, name: str, sites: tuple[int, ...]) -> dict[int, Any]:
        mean = symbol("m", [-1 - sites[0]])
        if name == "m" or (name == "C" and sites[0] == sites[1]):
            return {0: mean if name == "m" else variance(self.site, mean)}
        small = symbol(name, sites)
        self.small[small] = {
            shape: each for shape, each in self.supplied[name](*sites).items() if shape.edges
        }
        return {0: int(sites[0] == sites[1]) / variance(self.site, mean), 1: small}

    def substituted(self, term: Any) -> DiagramSum:
        """A polynomial in the small entries, with their series in J put in."""
        small = [*self.small] or [sympy.Dummy()]
        if not term.is_polynomial(*small):
            raise NoSeries
        means = [coefficients.of_quantity("m", (site,)) for site in (_FIRST, _SECOND)]
        parts = []
        for powers, weight in sympy.Poly(term, *small, domain=sympy.EX).terms():
            factor = coefficients.of_function(partial(_in_means, weight), *means)
            entries = [
                self.small[entry] for entry, power in zip(small, powers, strict=True) for _ in range(power)
            ]
            parts.append(self.multiply([sums.plain(factor), *entries]))
        return self.add(parts)


def _in_means(expression: Any, *means: Any) -> Any:
    return expression.xreplace({symbol("m", [number]): mean for number, mean in enumerate(means)})


def _entry(matrix: DiagramSum, row: int, column: int) -> DiagramSum:
    return sums.renamed(matrix, {_FIRST: row, _SECOND: column})


def _variance(site: str) -> coefficients.Coefficient:
    mean = symbol("m")
    return coefficients.of_polynomial(variance(site, mean), [mean], [_FIRST])


def _diagonal(entry: coefficients.Coefficient) -> DiagramSum:
    return sums.multiply(sums.plain(entry), sums.unit(conditions=[("==", _FIRST, _SECOND)]))


@cache
def _hessian(site: str, order: int) -> DiagramSum:
    interaction = sums.add(*(diagrams(site, k, True) for k in range(1, order + 1)))
    return sums.derivative(sums.derivative(interaction, _FIRST), _SECOND)


def _inverse_covariance(site: str, order: int) -> DiagramSum:
    free = _diagonal(coefficients.of_function(lambda value: 1 / value, _variance(site)))
    return sums.add(free, sums.multiply(_hessian(site, order), sums.number(-1)))


@cache
def _covariance(site: str, order: int) -> DiagramSum:
    free = _diagonal(_variance(site))
    if order == 0:
        return free
    step = sums.multiply(sums.plain(_variance(site)), _entry(_hessian(site, order), _FIRST, _BETWEEN))
    rest = _entry(_covariance(site, order - 1), _BETWEEN, _SECOND)
    return sums.add(free, sums.summed(sums.multiply(step, rest, order), _BETWEEN))

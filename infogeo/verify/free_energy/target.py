"""What a claim should equal: as diagrams, from the expansion, and as a number, from enumeration."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from itertools import combinations, compress

import sympy
from sympy import Expr

from infogeo.exact.series import site_series
from infogeo.expansion import expand
from infogeo.symbolic.sites.measure import MEAN
from infogeo.symbolic.sites.site import resolve
from infogeo.symbolic.terms import symbol as library_symbol
from infogeo.verify.algebra import coefficients, sums
from infogeo.verify.algebra.basis import Reduced, RootedGraph, reduced
from infogeo.verify.algebra.coefficients import Coefficient, Lookup
from infogeo.verify.algebra.expander import Budget
from infogeo.verify.algebra.sums import DiagramSum, root
from infogeo.verify.convention import Convention
from infogeo.verify.evaluation.to_sympy import substituted
from infogeo.verify.judge.coverage import occurs_in
from infogeo.verify.language.syntax import spelled

MAX_ORDER = 10


@dataclass(frozen=True)
class Target:
    """A sum of orders of the free energy, differentiated by the means of some roots: (0,) is a field."""

    convention: Convention
    orders: tuple[int, ...]
    by: tuple[int, ...] = ()
    entropy: bool = False
    zeeman: bool = False

    @property
    def roots(self) -> int:
        return len(set(self.by))

    def __str__(self) -> str:
        prefix = ("", "d", "d2", "d3")[len(self.by)]
        terms = [spelled(f"{prefix}A_{k}", ["ijk"[number] for number in self.by]) for k in self.orders]
        terms[1:-1] = ["..."] if len(terms) > 3 else terms[1:-1]
        names = ("dH/dm[i]", "h[i]") if self.by else ("entropy", "h·m")
        return " + ".join([*compress(names, (self.entropy, self.zeeman)), *terms])

    def reduce(self, claim: DiagramSum, budget: Budget, free: bool = False) -> Reduced:
        """A claim's diagrams, without those that the convention's class of graphs cannot hold."""
        return self._restricted(reduced(claim, self.roots, budget, free=free))

    def reduced(self, free: bool) -> Reduced:
        """Its diagrams, in the basis of free or of distinct sums."""
        total: Reduced = {}
        convention = self.convention
        site, bodies, at_zero = convention.coding.name, convention.bodies, convention.zero_means
        for order in self.orders:
            factor = convention.factor(order)
            for graph, ((sites, each),) in _reduced_order(site, order, free, bodies, self.by).items():
                kept = {monomial: weight for monomial, weight in each.items() if not (at_zero and monomial)}
                total[graph] = [(sites, coefficients.multiply(kept, factor))]
        if self.entropy or self.zeeman:
            site_term = self._site_term(sympy.S(resolve(site).entropy))
            total[RootedGraph(1, (), self.roots)] = [((0,), site_term)]
        return self._restricted(total)

    def _restricted(self, total: Reduced) -> Reduced:
        graphs = self.convention.graphs
        return {graph: cases for graph, cases in total.items() if occurs_in(graph.edges, graphs)}

    def exact(self, size: int, places: Sequence[int], lookup: Lookup) -> Expr:
        """Its value in one model, by summing over all states. ``places`` are the sites of the roots."""
        scopes = (scope for bodies in self.convention.bodies for scope in combinations(range(size), bodies))
        couplings = {scope: lookup("J", scope) for scope in scopes if lookup("J", scope)}
        factors = {k: coefficients.to_sympy(self.convention.factor(k), lookup) for k in self.orders}

        def interaction(means: list[Expr]) -> Expr:
            at = [self.convention.coding.probabilities(mean) for mean in means]
            series = site_series(self.convention.coding.states, at, couplings, max(self.orders))
            return sum(factor * sympy.S(series[k - 1]) for k, factor in factors.items())

        site_term = self._site_term(self.convention.coding.entropy(MEAN))
        site_terms = (dict(coefficients.moved(site_term, [i])) for i in places or range(size))
        local = sum(coefficients.to_sympy(term, lookup) for term in site_terms)
        times = [(place, self.by.count(number)) for number, place in enumerate(places)]
        means = [lookup("m", (i,)) for i in range(size)]
        return local + _derivative(interaction, means, times, max(self.orders))

    def _site_term(self, one_site: Expr) -> Coefficient:
        """What does not depend on J, given the entropy of one site."""

        def term(m: Expr, h: Expr, beta: Expr) -> Expr:
            total = one_site.xreplace({MEAN: m}) if self.entropy else sympy.S.Zero
            if self.zeeman:
                total += beta * h * m
            total = total.diff(m) if self.by else total
            return substituted(total, {m: sympy.S.Zero}) if self.convention.zero_means else total

        m, h = (coefficients.of_quantity(name, (0,)) for name in "mh")
        value = coefficients.of_function(term, m, h, self.convention.beta)
        return coefficients.multiply(value, self.convention.scale)


def _derivative(
    function: Callable[[list[Expr]], Expr], means: list[Expr], times: list[tuple[int, int]], degree: int
) -> Expr:
    """An exact derivative, so many times by each of some means. A_k has degree at most k in each."""
    if not times:
        return function(means)
    (site, count), rest = times[0], times[1:]
    points = [sympy.Rational(n, degree + count + 1) for n in range(1, max(degree, count) + 2)]
    weights = sympy.finite_diff_weights(count, points, means[site])[count][-1]
    values = (_derivative(function, [*means[:site], x, *means[site + 1 :]], rest, degree) for x in points)
    return sum(weight * value for weight, value in zip(weights, values, strict=True))


@cache
def diagrams(site: str, order: int, free: bool, bodies: tuple[int, ...] = (2,)) -> DiagramSum:
    """The library's A_order."""
    total: DiagramSum = {}
    for term in expand(order, site, bodies).terms(order, sums="free" if free else "distinct"):
        sites = range(term.diagram.size)
        apart = [] if free else [("!=", a, b) for a, b in combinations(sites, 2)]
        symbols = [library_symbol("m", i) for i in sites]
        shape = sums.shape_of(len(sites), term.diagram.edges, apart)
        sums.include(total, shape, coefficients.of_polynomial(term.coefficient, symbols, sites).items())
    return total


@cache
def _reduced_order(
    site: str, order: int, free: bool, bodies: tuple[int, ...], by: tuple[int, ...]
) -> Reduced:
    total = reduce(sums.derivative, map(root, by), diagrams(site, order, free, bodies))
    return reduced(total, len(set(by)), Budget(allowance=math.inf), free=free)

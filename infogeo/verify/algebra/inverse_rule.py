"""That Cinv is the inverse of C, as a rule for sums of diagrams."""

from functools import reduce

import sympy

from infogeo.verify.algebra import sums
from infogeo.verify.algebra.coefficients import Monomial
from infogeo.verify.algebra.expander import Budget
from infogeo.verify.algebra.sums import DiagramSum, Shape

_FIRST_OPENED = -1000  # Below every root.
_COST_OF_A_STEP = 50  # In the budget's unit, a product of two monomials.


def contracted(total: DiagramSum, budget: Budget) -> DiagramSum:
    """The same, with each sum over k of C[a,k]*Cinv[k,b] done."""
    done: DiagramSum = {}
    while total:
        following = []
        for shape, coefficient in total.items():
            for monomial, weight in coefficient.items():
                simpler = _step(shape, monomial)
                if simpler is None:
                    sums.include(done, shape, [(monomial, weight)])
                else:
                    budget.spend(_COST_OF_A_STEP)
                    following.append(sums.multiply(simpler, sums.number(weight)))
        total = sums.add(*following)
    return done


def _step(shape: Shape, monomial: Monomial) -> DiagramSum | None:
    for site in range(shape.size):
        factors = frozenset(factor for factor in monomial if site in factor[0][1])
        ends = [end for (_, sites), _ in factors for end in sites if end != site]
        conditions = [condition for condition in shape.conditions if site in condition[1:]]
        if (
            {(head, len(sites), power) for (head, sites), power in factors} != {("C", 2, 1), ("Cinv", 2, 1)}
            or not len(factors) == len(ends) == 2
            or any(site in edge for edge in shape.edges)
            or any(kind != "!=" for kind, _, _ in conditions)
        ):
            continue
        if not conditions:
            return _with_delta(shape, monomial - factors, ends[0], ends[1], without=site)
        # The sum over k != a is the free sum, less its term at k = a.
        _, a, b = conditions[0]
        free = shape._replace(conditions=shape.conditions - {conditions[0]})
        return sums.subtract({free: {monomial: sympy.QQ.one}}, _with_delta(free, monomial, a, b))
    return None


def _with_delta(shape: Shape, monomial: Monomial, a: int, b: int, without: int | None = None) -> DiagramSum:
    """The sum with delta[a,b] in its summand, and no longer over the site ``without``."""
    opened = {site: _FIRST_OPENED - site for site in range(shape.size)}
    summand = sums.multiply({shape._replace(size=0): {monomial: sympy.QQ.one}}, sums.unit((), [("==", a, b)]))
    kept = (name for site, name in opened.items() if site != without)
    return reduce(sums.summed, kept, sums.renamed(summand, opened))

"""The sums over distinct sites are the free sums, term for term.

A term with more sites than a model has adds nothing to it, so no small model can show this. The checker's
normal form does: it lets the sites of the free sums coincide by code of its own, for every N at once. That
costs too much past order 8, so orders 9 and 10 are compared in models that hold a copy of every term.
"""

import math
import random
from dataclasses import replace
from itertools import combinations

import pytest

from infogeo import expand
from infogeo.exact.series import ising_series
from infogeo.symbolic.terms import symbol
from infogeo.verify.algebra import coefficients, sums
from infogeo.verify.algebra.basis import reduced
from infogeo.verify.algebra.expander import Budget
from infogeo.verify.judge.agreement import RandomModel
from infogeo.verify.judge.contraction import Contraction
from infogeo.verify.judge.coverage import layouts
from infogeo.verify.pointwise.domain import Domain

SLOW = pytest.mark.slow
COUNTS = {1: 1, 2: 1, 3: 2, 4: 3, 5: 6, 6: 14, 7: 32, 8: 90, 9: 279, 10: 942}


def as_sums(terms):
    total = {}
    for term in terms:
        sites = range(term.diagram.size)
        apart = [("!=", a, b) for a, b in combinations(sites, 2)] if term.distinct else []
        polynomial = coefficients.of_polynomial(term.coefficient, [symbol("m", i) for i in sites], sites)
        sums.include(total, sums.shape_of(len(sites), term.diagram.edges, apart), polynomial.items())
    return total


def normal_form(terms):
    """The coefficient of each graph on distinct sites."""
    return reduced(as_sums(terms), 0, Budget(allowance=math.inf))


@pytest.mark.parametrize("site", ["ising", "binary"])
@pytest.mark.parametrize("order", [*range(1, 8), pytest.param(8, marks=SLOW)])
def test_the_textbook_form_is_the_free_sums(site, order):
    textbook, free = (expand(order, site).terms(order, form) for form in ("distinct", "free"))
    expected = normal_form(free)
    assert normal_form(textbook) == expected
    # Each term is a graph of its own, with a coefficient that is not zero, so each was compared.
    assert len(expected) == len(textbook) == COUNTS[order]


@pytest.mark.parametrize("order", [7, pytest.param(9, marks=SLOW), pytest.param(10, marks=SLOW)])
def test_both_forms_have_the_exact_value_in_models_to_which_every_term_adds(order):
    textbook, free = (as_sums(expand(order).terms(order, form)) for form in ("distinct", "free"))
    idle = set(textbook)
    assert len(idle) == COUNTS[order]
    for layout in layouts([textbook], 0, (2,), order, None):
        lookup = RandomModel(layout, Domain(), random.Random(order)).lookup
        model = Contraction(layout.size, lookup, digits=50)
        values = model.terms(textbook, {})
        means = [lookup("m", (i,)) for i in range(layout.size)]
        exact = ising_series(means, {pair: lookup("J", pair) for pair in layout.couplings}, order)[-1]
        assert sum(values) == sum(model.terms(free, {})) == exact
        idle -= {shape for shape, value in zip(textbook, values, strict=True) if value}
    assert not idle


def test_a_change_to_any_term_is_seen():
    expected = normal_form(expand(7).terms(7, "free"))
    for term in expand(7).terms(7, "distinct"):
        assert normal_form([term]).items() <= expected.items()
        assert not normal_form([replace(term, weight=2 * term.weight)]).items() <= expected.items()

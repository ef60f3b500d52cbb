"""The sums over distinct sites are the free sums, term for term.

A term with more sites than a model has adds nothing to it, so no small model can show this. The checker's
normal form does: it lets the sites of the free sums coincide by code of its own, for every N at once.
"""

from dataclasses import replace
from itertools import combinations

import pytest

from infogeo import expand
from infogeo.symbolic.terms import symbol
from infogeo.verify import coefficients, sums
from infogeo.verify.basis import reduced
from infogeo.verify.expander import Budget

SLOW = pytest.mark.slow
COUNTS = {1: 1, 2: 1, 3: 2, 4: 3, 5: 6, 6: 14, 7: 32, 8: 90, 9: 279, 10: 942}


def normal_form(terms):
    """The coefficient of each graph on distinct sites."""
    total = {}
    for term in terms:
        sites = range(term.diagram.size)
        apart = [("!=", a, b) for a, b in combinations(sites, 2)] if term.distinct else []
        polynomial = coefficients.of_polynomial(term.coefficient, [symbol("m", i) for i in sites], sites)
        sums.include(total, sums.shape_of(len(sites), term.diagram.edges, apart), polynomial.items())
    return reduced(total, 0, Budget.unlimited())


@pytest.mark.parametrize("site", ["ising", "binary"])
@pytest.mark.parametrize("order", [*range(1, 8), *(pytest.param(order, marks=SLOW) for order in (8, 9, 10))])
def test_the_textbook_form_is_the_free_sums(site, order):
    textbook, free = (expand(order, site).terms(order, form) for form in ("distinct", "free"))
    expected = normal_form(free)
    assert normal_form(textbook) == expected
    # Each term is a graph of its own, with a coefficient that is not zero, so each was compared.
    assert len(expected) == len(textbook) == COUNTS[order]


def test_a_change_to_any_term_is_seen():
    expected = normal_form(expand(7).terms(7, "free"))
    for term in expand(7).terms(7, "distinct"):
        assert normal_form([term]).items() <= expected.items()
        assert not normal_form([replace(term, weight=2 * term.weight)]).items() <= expected.items()

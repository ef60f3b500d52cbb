from fractions import Fraction
from itertools import combinations
from math import prod

import mpmath
import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

from infogeo import InputError, TooLargeError
from infogeo.exact.precise import solve_spins
from infogeo.exact.series import entropy_series, ising_series, potts_series, site_series
from tests.strategies import rationals

PAIRS = list(combinations(range(4), 2))
four_means = st.lists(rationals(), min_size=4, max_size=4)
six_couplings = st.fixed_dictionaries({pair: rationals(2) for pair in PAIRS})


@given(four_means, six_couplings)
def test_first_three_orders_are_the_textbook_ones(m, J):
    L = [1 - mean**2 for mean in m]
    triangles = sum(J[i, j] * J[j, k] * J[i, k] * L[i] * L[j] * L[k] for i, j, k in combinations(range(4), 3))
    assert ising_series(m, J, 3) == [
        sum(J[i, j] * m[i] * m[j] for i, j in PAIRS),
        sum(J[i, j] ** 2 * L[i] * L[j] for i, j in PAIRS) / 2,
        sum(J[i, j] ** 3 * m[i] * m[j] * L[i] * L[j] for i, j in PAIRS) * Fraction(2, 3) + triangles,
    ]


def test_sum_of_the_series_is_the_legendre_transform():
    couplings = {(0, 1): Fraction(1, 300), (1, 2): Fraction(-1, 200), (0, 1, 2): Fraction(1, 400)}
    fields = [Fraction(1, 3), Fraction(-1, 2), Fraction(1, 5)]
    exact = solve_spins(couplings, fields, digits=60)
    with mpmath.workdps(60):
        means = [Fraction(mpmath.nstr(mean, 50)) for mean in exact.means]
        entropy = -sum(p * mpmath.log(p) for mean in exact.means for p in ((1 - mean) / 2, (1 + mean) / 2))
        terms = ising_series(means, couplings, 14)
        linear = sum(field * mean for field, mean in zip(fields, means, strict=True))
        errors = [abs(exact.log_z - entropy - mpmath.mpf(1) * (linear + sum(terms[:k]))) for k in (12, 14)]
    assert errors[1] < 1e-34 < errors[0]


@given(four_means, six_couplings)
def test_two_state_potts_sites_are_spins(means, couplings):
    marginals = [[(1 - m) / 2, (1 + m) / 2] for m in means]
    tables = {(j, i): [[J, -J], [-J, J]] for (i, j), J in couplings.items()}
    assert potts_series(marginals, tables, 6) == ising_series(means, couplings, 6)


@given(four_means, six_couplings)
def test_binary_units_are_spins_with_a_quarter_of_the_coupling(means, couplings):
    units = site_series([0, 1], [[(1 - m) / 2, (1 + m) / 2] for m in means], couplings, 6)
    assert units[1:] == ising_series(means, {pair: J / 4 for pair, J in couplings.items()}, 6)[1:]


def test_only_the_mean_of_a_three_valued_site_is_fixed():
    sites = [[Fraction(1, 4), Fraction(1, 2), Fraction(1, 4)]] * 2
    table = np.outer([-1, 0, 1], [-1, 0, 1])
    # ln(3/4 + cosh(J)/4) at zero mean. Holding the whole marginal fixed changes the fourth order.
    assert site_series([-1, 0, 1], sites, {(0, 1): 1}, 4) == [0, Fraction(1, 8), 0, Fraction(1, 384)]
    assert potts_series(sites, {(0, 1): table}, 4)[3] != Fraction(1, 384)


def test_potts_tables_follow_their_scope_and_fields_stay_in_the_first_order():
    marginals = [[Fraction(1, 3), Fraction(2, 3)], [Fraction(1, 2), 0, Fraction(1, 2)]]
    assert potts_series(marginals, {(1, 0): [[0, 3], [5, 8], [2, 5]]}, 4) == [3, 0, 0, 0]


def test_a_frozen_spin_is_a_constant():
    m = [Fraction(1, 2), Fraction(1, 3)]
    assert ising_series([*m, -1], {(0, 1, 2): 1}, 5) == ising_series(m, {(0, 1): -1}, 5)
    assert ising_series([*m, -1], {(0, 1, 2): 1}, 1) == [-prod(m)]


def test_numpy_integers_do_not_overflow():
    assert ising_series([0, 0], {(0, 1): np.int64(10**10)}, 2)[1] == 10**20 // 2


@pytest.mark.parametrize(
    ("means", "couplings", "order"),
    [([2, 0], {}, 2), ([0, 0], {(0, 0): 1}, 2), ([0, 0], {(0, 2): 1}, 2), ([0], {}, 0), ([np.nan], {}, 1)],
)
def test_bad_input_is_refused(means, couplings, order):
    with pytest.raises(InputError):
        ising_series(means, couplings, order)


def test_too_many_sites_are_refused():
    with pytest.raises(TooLargeError, match="2\\^40"):
        ising_series([0] * 40, {(0, 1): 1}, 2)


def test_the_entropy_series_is_that_of_a_pair_written_out():
    a, b, c = Fraction(1, 3), Fraction(-1, 5), sympy.Symbol("c")
    cells = [((1 + s * a) * (1 + t * b) + s * t * c) / 4 for s in (-1, 1) for t in (-1, 1)]
    entropy = -sum(p * sympy.log(p) for p in cells)
    expected = [entropy.diff(c, k).subs(c, 0) / sympy.factorial(k) for k in range(2, 6)]
    marginals = [[(1 - m) / 2, (1 + m) / 2] for m in (a, b)]
    assert entropy_series([-1, 1], marginals, {(0, 1): 1}, 5)[1:] == expected

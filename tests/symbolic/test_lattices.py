"""Lattice sums against the published high-temperature series."""

import pytest
import sympy
from sympy.polys.ring_series import rs_atanh, rs_exp, rs_log, rs_series_inversion, rs_subs

from infogeo import expand

m, d = sympy.symbols("m d")
RING, v = sympy.ring("v", sympy.QQ)
# OEIS A002906, A002920 and A002913, in v = tanh J.
SUSCEPTIBILITY = {
    "chain": [1, *[2] * 8],
    "square": [1, 4, 12, 36, 100, 276, 740, 1972, 5172, 13492, 34876, 89764, 229628],
    "triangular": [1, 6, 30, 138, 606, 2586, 10818, 44574, 181542, 732678, 2935218],
    "cubic": [1, 6, 30, 150, 726, 3510, 16710, 79494, 375174, 1769686, 8306862],
}
# OEIS A002890 and A001393: Z per site over 2 cosh^(q/2) J, in v².
PARTITION = {"square": (2, [1, 0, 1, 2, 5, 14, 44]), "cubic": (3, [1, 0, 3, 22, 192, 2046])}


def in_v(coefficients):
    precision = len(coefficients) + 1
    series = sum(sympy.QQ(c.p, c.q) * v**k for k, c in enumerate(coefficients, start=1))
    return rs_subs(series, {v: rs_atanh(v, v, precision)}, v, precision)


@pytest.mark.parametrize(
    ("name", "order"),
    [
        ("chain", 8),
        ("square", 10),
        ("triangular", 10),
        ("cubic", 10),
        pytest.param("square", 12, marks=pytest.mark.slow),
    ],
)
def test_high_temperature_series(name, order):
    terms = expand(order).lattice(name)
    susceptibility = rs_series_inversion(1 - in_v([2 * term.coeff(m, 2) for term in terms]), v, order + 1)
    assert [susceptibility.coeff(v**k) for k in range(order + 1)] == SUSCEPTIBILITY[name][: order + 1]
    if name in PARTITION:
        bonds, published = PARTITION[name]
        log_z = in_v([term.subs(m, 0) for term in terms]) + rs_log(1 - v**2, v, order + 1) * bonds / 2
        partition = rs_exp(log_z, v, order + 1)
        assert [partition.coeff(v**k) for k in range(0, order + 1, 2)] == published[: order // 2 + 1]


def test_the_symbolic_dimension_covers_the_chain_square_and_cube():
    terms = expand(8).lattice("hypercubic")
    for dimension, name in enumerate(["chain", "square", "cubic"], start=1):
        assert [term.subs(d, dimension) for term in terms] == expand(8).lattice(name)


def test_the_critical_temperature_in_powers_of_one_over_the_coordination():
    # With x = 1/q and J = t·x, the condition 1/χ = 0 is solved for t = qJ by iteration.
    ring, x, t = sympy.ring("x, t", sympy.QQ)
    terms = expand(10).lattice("hypercubic")
    reaction = sum(
        ring(sympy.expand(2 * a.coeff(m, 2).subs(d, 1 / (2 * x.as_expr())) * x.as_expr() ** k)) * t**k
        for k, a in enumerate(terms, 1)
    )
    root = ring.one
    for _ in range(5):
        root = rs_subs(1 + t - reaction, {t: root}, x, 5)
    third, fraction = sympy.QQ(1, 3), sympy.QQ(979, 45)
    assert rs_series_inversion(root, x, 5) == 1 - x - 4 * third * x**2 - 13 * third * x**3 - fraction * x**4

import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose

from infogeo import InputError, TooLargeError, geometry

FAMILIES = [
    geometry.spin_family(2),
    geometry.potts_family([3]),
    geometry.ExponentialFamily([[0, 0], [1, 0.5], [2, 4]], log_base=[0, 0.25, -1]),
]


def numbers(expression, chart, values):
    entries = expression.tolist() if hasattr(expression, "tolist") else expression
    return np.array(sympy.lambdify([chart.coordinates], entries, cse=True)(values), dtype=float)


def two_points(family):
    return [family.from_theta(x) for x in np.random.default_rng(0).uniform(-0.5, 0.5, (2, family.dimension))]


@pytest.mark.parametrize(
    "family", [*FAMILIES, geometry.ExponentialFamily([[0, 0], [1, 1], [2, 4], [3, 9]])], ids=repr
)
def test_the_natural_chart_agrees_with_the_numbers(family):
    chart, (p, q) = geometry.natural_chart(family), two_points(family)
    for expression, value in [
        (chart.potential, p.psi),
        (chart.dual, p.eta[:, None]),
        (chart.metric, p.fisher),
        (chart.connection(0.5), geometry.connection(p, 0.5)),
        (chart.curvature(0, 1, 1, 0, 0.5), geometry.curvature(p, 0.5)[0, 1, 1, 0]),
        (chart.kl(chart.coordinates, q.theta), geometry.kl(p, q)),
    ]:
        assert_allclose(numbers(expression, chart, p.theta), value, atol=1e-12)


@pytest.mark.parametrize("family", FAMILIES, ids=repr)
def test_the_expectation_chart_agrees_with_the_numbers(family):
    chart, (p, q) = geometry.expectation_chart(family), two_points(family)
    up = geometry.inverse_fisher(p)
    for expression, value in [
        (chart.potential, p.phi),
        (chart.dual, p.theta[:, None]),
        (chart.metric, up),
        (chart.inverse_metric, p.fisher),
        (chart.amari_chentsov, np.einsum("abc,ai,bj,ck", geometry.amari_chentsov(p), up, up, up)),
        (chart.kl(chart.coordinates, q.eta), geometry.kl(p, q)),
    ]:
        assert_allclose(numbers(expression, chart, p.eta), value, atol=1e-10)


def test_the_simplex_has_constant_curvature_for_every_alpha():
    chart, alpha = geometry.expectation_chart(FAMILIES[1]), sympy.Symbol("alpha")
    g = chart.metric
    sectional = chart.curvature(0, 1, 1, 0, alpha) / (g[0, 0] * g[1, 1] - g[0, 1] ** 2)
    assert sympy.factor(sectional) == sympy.factor((1 - alpha**2) / 4)
    assert not any(sympy.flatten(chart.connection(-1)))


def test_refusals():
    with pytest.raises(InputError, match="closed form"):
        geometry.expectation_chart(3)
    with pytest.raises(TooLargeError, match="5 spins"):
        geometry.natural_chart(6)
    with pytest.raises(InputError, match="SymPy expression"):
        geometry.natural_chart(1).connection("alpha")

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from infogeo import DomainError, Ising, ensembles, geometry, solve
from tests.geometry.helpers import derivative, points


def test_one_spin():
    spin = geometry.from_mixed([0.5])
    assert_allclose(geometry.fisher(spin), [[0.75]])
    assert_allclose(geometry.amari_chentsov(spin), [[[-0.75]]])
    assert_allclose(geometry.fisher(Ising({}, [20.0])), [[np.cosh(20) ** -2]])


@given(points())
def test_each_tensor_is_the_derivative_of_the_last(p):
    at = p.family.from_theta
    assert_allclose(derivative(lambda x: at(x).eta, p.theta), geometry.fisher(p), atol=1e-8)
    assert_allclose(derivative(lambda x: at(x).fisher, p.theta), geometry.amari_chentsov(p), atol=1e-8)
    assert_allclose(geometry.inverse_fisher(p) @ p.fisher, np.eye(len(p.theta)), atol=1e-10)


@given(points(), st.floats(-2, 2))
def test_opposite_connections_are_dual(p, alpha):
    slope = derivative(lambda x: p.family.from_theta(x).fisher, p.theta)
    assert_allclose(
        geometry.connection(p, alpha) + geometry.connection(p, -alpha).swapaxes(1, 2), slope, atol=1e-8
    )


def curvature_by_definition(p, alpha):
    def symbols(theta):
        at = p.family.from_theta(theta)
        return geometry.connection(at, alpha) @ geometry.inverse_fisher(at)

    gamma = symbols(p.theta)
    half = derivative(symbols, p.theta) + np.einsum("ame,bcm->abce", gamma, gamma)
    return (half - half.swapaxes(0, 1)) @ p.fisher


@given(points(), st.sampled_from([1, -1]))
def test_the_e_and_m_connections_are_flat(p, alpha):
    assert_allclose(curvature_by_definition(p, alpha), 0, atol=1e-7)
    assert not geometry.curvature(p, alpha).any()


@given(points(), st.sampled_from([0, 0.5, -3]))
def test_the_others_are_curved_as_the_definition_says(p, alpha):
    assert np.abs(geometry.curvature(p, alpha)).max() > 1e-4
    assert_allclose(geometry.curvature(p, alpha), curvature_by_definition(p, alpha), atol=1e-7)


def test_two_spins_lie_on_a_sphere_of_radius_two():
    pair = Ising({(0, 1): 0.7}, [0.3, -0.4])
    g = geometry.fisher(pair)
    assert geometry.curvature(pair)[0, 2, 2, 0] / (g[0, 0] * g[2, 2] - g[0, 2] ** 2) == pytest.approx(1 / 4)


def test_the_metric_reaches_past_the_states_that_fit_in_memory():
    model = ensembles.sk(25)
    assert_allclose(geometry.fisher(model)[:25, :25], solve(model).covariance, atol=1e-12)


def test_a_metric_lost_in_rounding_has_no_inverse():
    with pytest.raises(DomainError, match="singular"):
        geometry.inverse_fisher(Ising({(0, 1): 30.0}))

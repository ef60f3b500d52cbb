import pickle

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose
from scipy.special import rel_entr

from infogeo import (
    BoltzmannMachine,
    DomainError,
    InputError,
    Ising,
    Potts,
    TooLargeError,
    ensembles,
    geometry,
    solve,
)
from infogeo.families.basis import ProductBasis, TableSums
from tests.geometry.helpers import derivative, enumerated, points

RANDOM = np.random.default_rng(0)
MODELS = [
    ensembles.sk(3, field=0.5),
    ensembles.grid(3, seed=1),
    BoltzmannMachine({(0, 1): 0.3, (0, 2, 3): -0.6}, [0.1, 0.2, -0.3, 0.4], offset=2),
    Potts(
        {(1, 0): RANDOM.normal(size=(3, 2)), (1, 2): RANDOM.normal(size=(3, 4))}, [[1, 0], [0, 1, 2], [0] * 4]
    ),
]


@given(points())
def test_each_potential_has_the_other_coordinates_as_its_gradient(p):
    family = p.family
    assert_allclose(derivative(lambda x: family.from_theta(x).psi, p.theta), p.eta, atol=1e-8)
    assert_allclose(derivative(lambda x: family.from_eta(x).phi, p.eta, 1e-6), p.theta, atol=1e-6)
    assert p.psi + p.phi == pytest.approx(p.theta @ p.eta, abs=1e-12)


@given(points(strength=1.5))
def test_theta_to_eta_and_back(p):
    assert_allclose(geometry.from_eta(p.eta, like=p).theta, p.theta, atol=1e-8)
    assert_allclose(p.family.from_probabilities(7 * p.probabilities).theta, p.theta, atol=1e-8)


@pytest.mark.parametrize(
    "theta", [[8], [12], [-15], [0, 0, 14], [7, -7, 0.5], [4, 4, 3], [1, 2, 3, 3, 0, -3], [6, 0, 0, 0, 0, 7]]
)
def test_near_the_boundary_the_round_trip_loses_only_what_eta_cannot_hold(theta):
    p = geometry.point(geometry.from_theta(theta))
    rounding = 4 * np.finfo(float).eps / np.linalg.eigvalsh(p.fisher)[0]
    assert_allclose(geometry.theta(geometry.from_eta(p.eta)), theta, atol=rounding, rtol=0)


@pytest.mark.parametrize(
    ("eta", "words"),
    [
        ([1.5], "outside"),
        ([0.9, 0.9, -0.9], "outside"),
        ([0, 0, 0, -0.5, -0.5, -0.5], "outside"),
        ([1.0], "boundary"),
        ([0, 0, 1], "boundary.*'s0 s1'"),
        ([0.5, 0.5, 0], "boundary"),
        ([0, 0, 0, -1 / 3, -1 / 3, -1 / 3], "boundary"),
    ],
)
def test_a_point_off_the_manifold_is_refused(eta, words):
    with pytest.raises(DomainError, match=words):
        geometry.from_eta(eta)


@pytest.mark.parametrize("size", [3, 4, 5, 6, 7])
def test_the_most_frustrated_correlations_are_refused_as_a_boundary(size):
    """The spins' sum is as small as it can be, so the metric is singular in many directions at once."""
    correlation = (size % 2 - size) / (size * (size - 1))
    with pytest.raises(DomainError, match="boundary"):
        geometry.from_eta([0] * size + [correlation] * (size * (size - 1) // 2))


def test_a_singular_metric_is_the_librarys_own_error():
    twins = geometry.ExponentialFamily([[0, 0], [1, 1], [-1, -1 + 2.0**-30]])
    with pytest.raises(DomainError, match="singular"):
        twins.from_probabilities([1, 2, 3])


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_the_unit_of_a_statistic_does_not_matter(unit):
    die = geometry.ExponentialFamily(unit * np.arange(1001, 1007))
    pips = die.from_eta(unit * 1004.5).probabilities
    assert pips @ np.arange(1, 7) == pytest.approx(4.5, abs=1e-9)
    with pytest.raises(DomainError):
        die.from_eta(unit * 1006.5)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_a_model_is_a_point(model):
    p, exact = geometry.point(model), enumerated(model)
    assert_allclose(p.probabilities, exact)
    assert geometry.phi(model) == pytest.approx(exact @ np.log(exact))
    back = geometry.from_eta(geometry.eta(model), like=model)
    assert type(back) is type(model)
    assert_allclose(enumerated(back), exact)
    other = geometry.from_theta(-p.theta[::-1] / 3, like=model)
    assert geometry.kl(model, other) == pytest.approx(rel_entr(exact, enumerated(other)).sum())


def test_the_coordinates_are_the_fields_and_then_the_pairs():
    model = Ising({(1, 2): 0.3, (0, 2): 0.2}, [0.4, 0.5, 0.6], offset=1, names="abc")
    assert geometry.theta(model).tolist() == [0.4, 0.5, 0.6, 0, 0.2, 0.3]
    assert geometry.psi(model) == pytest.approx(solve(model).log_z - 1)
    assert geometry.point(model).family.names[3:] == ("a b", "a c", "b c")
    assert geometry.geodesic(model, model, 0.5).names == ("a", "b", "c")


@pytest.mark.parametrize(
    "family", [geometry.spin_family(9, 3), geometry.potts_family([3, 4, 2, 3, 5])], ids=repr
)
def test_the_transform_agrees_with_the_table(family):
    fast, table = family.sums, TableSums(family.statistics)
    assert isinstance(fast, ProductBasis)
    weights, vector = RANDOM.normal(size=family.states), RANDOM.normal(size=family.dimension)
    assert_allclose(fast.values(vector), table.values(vector), atol=1e-10)
    assert_allclose(fast.first(weights), table.first(weights), atol=1e-10)
    assert_allclose(fast.second(weights, vector), table.second(weights, vector), atol=1e-10)


def test_twenty_spins_return_from_their_moments():
    model = ensembles.sk(20, field=0.3)
    assert_allclose(geometry.from_eta(geometry.eta(model)).couplings, model.couplings, atol=1e-9)


def test_the_divergence_keeps_its_digits_between_close_points_and_far_ones():
    assert geometry.kl(Ising({}, [0.0]), Ising({}, [1e-7])) == pytest.approx(0.5e-14, rel=1e-6, abs=0)
    assert geometry.kl(Ising({}, [1000.0]), Ising({}, [-1000.0])) == pytest.approx(2000)


def test_the_divergence_of_long_chains_is_the_sum_over_their_bonds():
    p, q = (ensembles.chain(60, coupling=(j, j), field=0) for j in (0.5, -0.2))
    assert geometry.kl(p, q) == pytest.approx(59 * geometry.kl(Ising({(0, 1): 0.5}), Ising({(0, 1): -0.2})))


def test_forbidden_states_have_a_divergence_but_no_coordinates():
    full, cut = Potts({}, [[0, 0, 0]]), Potts({}, [[0, 0, -np.inf]])
    assert geometry.kl(cut, full) == pytest.approx(np.log(1.5))
    assert geometry.kl(full, cut) == np.inf
    with pytest.raises(InputError, match="forbids"):
        geometry.fisher(cut)


def test_points_pickle_and_show_names_as_text():
    p = geometry.ExponentialFamily([0, 1, 3], names=["<b>"]).from_eta(1.0)
    assert geometry.kl(p, pickle.loads(pickle.dumps(p))) == 0
    assert "&lt;b&gt;" in p._repr_html_()


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (
            lambda: geometry.ExponentialFamily([[0, 1], [1, 0], [2, -1]]),
            InputError,
            "'T1' is a constant plus",
        ),
        (lambda: geometry.ExponentialFamily(np.eye(3)), InputError, "fewer statistics"),
        (lambda: geometry.from_eta([0, 0]), InputError, "like="),
        (lambda: geometry.from_eta([np.nan]), InputError, "finite"),
        (lambda: geometry.kl([0.5, 0.5], MODELS[0]), InputError, "Expected a model"),
        (lambda: geometry.kl(MODELS[0], MODELS[1]), InputError, "same variables"),
        (lambda: geometry.kl(MODELS[0], MODELS[3]), InputError, "same variables"),
        (
            lambda: geometry.kl(Ising({}, [0, 1], names="ab"), Ising({}, [0, 1], names="ba")),
            InputError,
            "order",
        ),
        (lambda: geometry.spin_family(4).point(MODELS[2]), InputError, r"coupling \(0, 2, 3\)"),
        (lambda: geometry.eta(ensembles.sk(40)), TooLargeError, "2\\^24"),
        (lambda: geometry.fisher(ensembles.sk(40)), TooLargeError, "32 spins"),
        (lambda: geometry.fisher(ensembles.chain(10**5)), TooLargeError, "4,000"),
        (lambda: geometry.spin_family(60, order=30), TooLargeError, "4,000"),
        (lambda: geometry.curvature(ensembles.sk(14)), TooLargeError, "76 coordinates"),
    ],
)
def test_refusals(call, error, words):
    with pytest.raises(error, match=words):
        call()

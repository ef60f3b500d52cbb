import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from infogeo import (
    BoltzmannMachine,
    DomainError,
    InputError,
    Ising,
    Plefka,
    Potts,
    ensembles,
    expand,
    geometry,
    solve,
)
from tests.geometry.helpers import derivative, points

SEEDS = st.integers(0, 999)


def any_split(p, seed):
    random = np.random.default_rng(seed)
    return random.permutation(len(p.theta))[: random.integers(1, len(p.theta))].tolist()


@given(points(), SEEDS)
def test_the_metric_is_block_diagonal_in_mixed_coordinates(p, seed):
    leaves = geometry.foliation(p, any_split(p, seed))
    m, w = leaves.coordinates(p)
    count = len(m)
    frame = derivative(lambda x: leaves.from_mixed(x[:count], x[count:]).theta, np.append(m, w), 1e-6)
    metric = frame @ p.fisher @ frame.T
    assert_allclose(metric[:count, count:], 0, atol=1e-6)
    assert_allclose(leaves.metric(p), metric, atol=1e-6, rtol=1e-5)


@given(points(2), SEEDS)
def test_pythagoras(ends, seed):
    p0, q = ends
    triangle = geometry.pythagoras(p0, q, any_split(q, seed))
    leaves = geometry.foliation(q, any_split(q, seed))
    assert triangle.total == pytest.approx(triangle.along_a + triangle.along_f, abs=1e-12)
    assert min(triangle.along_a, triangle.along_f) > 0
    assert triangle.p in leaves.A(p0) and triangle.p in leaves.F(q)
    assert p0 not in leaves.F(q) and q not in leaves.A(p0)


@settings(max_examples=15)
@given(points(2), SEEDS, st.sampled_from("AF"), st.booleans())
def test_a_projection_is_the_nearest_point_of_its_leaf(ends, seed, kind, exponential):
    q, other = ends
    leaves = geometry.foliation(q, any_split(q, seed))
    leaf, free = (leaves.A(other), leaves.second) if kind == "A" else (leaves.F(other), leaves.first)
    found = (geometry.e_projection if exponential else geometry.m_projection)(q, leaf)

    def gap(parameters):
        p = leaf.at(parameters)
        return geometry.kl(p, q) if exponential else geometry.kl(q, p)

    assert found in leaf
    assert_allclose(derivative(gap, found.theta[free]), 0, atol=1e-8)
    tries = np.random.default_rng(seed).normal(size=(5, len(free))) / 3
    assert gap(found.theta[free]) <= min(map(gap, found.theta[free] + tries))


@given(st.integers(2, 6), SEEDS)
def test_naive_mean_field_is_the_e_projection_and_the_truth_the_m_projection(size, seed):
    q = ensembles.sk(size, 0.3, field=0.8, seed=seed)
    independent, naive = geometry.foliation(q).F(0), solve(q, Plefka(1))
    nearest = geometry.e_projection(q, independent)
    assert_allclose(solve(nearest).means, naive.means, atol=1e-8)
    assert geometry.kl(nearest, q) == pytest.approx(solve(q).log_z - naive.log_z, abs=1e-10)
    assert_allclose(solve(geometry.m_projection(q, independent)).means, solve(q).means, atol=1e-10)


@pytest.mark.parametrize("coupling", [2.0, 8.0])
def test_the_e_projection_leaves_a_saddle_and_can_be_steered(coupling):
    q = Ising({(0, 1): -coupling})
    leaf, mean = geometry.foliation(q).F(0), abs(solve(q, Plefka(1)).means[0])
    assert_allclose(np.abs(np.tanh(geometry.e_projection(q, leaf, start=Ising({}, [0, 0])).fields)), mean)
    for sign in (1, -1):
        found = geometry.e_projection(q, leaf, start=Ising({}, [sign, -sign]))
        assert_allclose(found.fields, sign * coupling * mean * np.array([1, -1]), atol=1e-7)


def test_the_onsager_term_is_the_leading_part_of_the_side_along_a():
    q, means = ensembles.sk(4, 1e-3), [0.3, -0.5, 0.1, 0.7]
    side = geometry.pythagoras(geometry.from_mixed(means), q).along_a
    assert side == pytest.approx(expand(2).evaluate(means, q)[1], rel=2e-3)


@pytest.mark.parametrize(
    "model",
    [
        ensembles.sk(5, 3, field=1),
        ensembles.sk(12),
        ensembles.grid(6),
        Ising({(0, 1): 12.0}, [0.1, 0.2]),
        BoltzmannMachine({(0, 1, 2): 0.8, (1, 2): -0.4}, [0.1, 0.2, 0.3], names="abc"),
        Potts({(0, 1): [[1, 0, 2], [0, 1, 0]]}, [[0, 1], [1, 0, 0.5]]),
    ],
    ids=repr,
)
def test_from_mixed_has_the_means_and_the_couplings(model):
    exact = solve(model)
    means = exact.marginals if isinstance(model, Potts) else exact.means
    for couplings in (model, model.couplings):
        found = geometry.from_mixed(means, couplings)
        assert type(found) is type(model)
        assert_allclose(solve(found).means, exact.means, atol=1e-10)
        assert geometry.kl(found, model) < 1e-10


@pytest.mark.parametrize("gap", [1e-6, 1e-10, 1e-12])
def test_from_mixed_near_the_boundary(gap):
    found = geometry.from_mixed([1 - gap, 0.2], {(0, 1): 0.7})
    p = geometry.point(found).probabilities
    assert 2 * p[:2].sum() == pytest.approx(gap, rel=1e-15 / gap, abs=0)
    assert p @ [-1, 1, -1, 1] == pytest.approx(0.2)


def test_strong_couplings_can_be_held_against_any_means():
    means = [0.9, -0.8, 0.3, 0.0]
    assert_allclose(solve(geometry.from_mixed(means, 20 * (1 - np.eye(4)))).means, means, atol=1e-10)


def test_a_split_by_name_by_count_and_the_trivial_ones():
    q = ensembles.sk(2, field=1)
    assert geometry.foliation(q, ["s0 s1"]).coordinates(q)[1].tolist() == q.fields.tolist()
    for count in (0, 3):
        leaves = geometry.foliation(q, count)
        assert geometry.kl(leaves.from_mixed(*leaves.coordinates(q)), q) < 1e-20


PAIR = geometry.foliation(Ising({(0, 1): 1.0}))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: geometry.from_mixed([1, 0], {(0, 1): 1}), DomainError, "spin 0 is 1"),
        (lambda: geometry.from_mixed([0, 0, 0], np.zeros((2, 2))), InputError, "2 spins"),
        (lambda: geometry.from_mixed([[0.5, 0.6]]), DomainError, "add up"),
        (lambda: PAIR.A([2, 0]), DomainError, "outside"),
        (lambda: PAIR.F([1, 2]), InputError, "shape"),
        (lambda: PAIR.F(0) & PAIR.F(1), InputError, "never meet"),
        (lambda: PAIR.F(0) & geometry.foliation(PAIR.family, 1).A(0), InputError, "different foliations"),
        (lambda: geometry.foliation(PAIR.family, ["s9"]), InputError, "no statistic 's9'"),
        (lambda: geometry.foliation(geometry.ExponentialFamily([0, 1])), InputError, "split must say"),
        (lambda: geometry.e_projection(Ising({(0, 1): 1}), 0), InputError, "Expected a leaf"),
    ],
)
def test_refusals(call, error, words):
    with pytest.raises(error, match=words):
        call()


@pytest.mark.parametrize("size", [2, 21], ids=["enumerated", "by the exact solver"])
def test_means_that_no_longer_fix_the_fields_are_refused(size):
    q = Ising({(0, 1): 6.7}, [-4.3, -11.3] + [0.1] * (size - 2))
    with pytest.raises(DomainError, match="within rounding"):
        geometry.from_mixed(solve(q).means, q)


def test_every_way_to_a_point_on_a_leaf_refuses_what_from_mixed_does():
    q = Ising({(0, 1): 6.7}, [-4.3, -11.3])
    leaves = geometry.foliation(q)
    for call in (
        lambda: leaves.A(q) & leaves.F(q),
        lambda: geometry.m_projection(q, leaves.F(q)),
        lambda: geometry.pythagoras(q, q),
        lambda: geometry.from_mixed([0.5, 0.5], {(0, 1): 25.0}),
        lambda: geometry.from_mixed([[0.25, 0.75]] * 2, {(0, 1): 50 * np.eye(2)}),
    ):
        with pytest.raises(DomainError, match="within rounding"):
            call()


@settings(max_examples=60)
@given(st.lists(st.floats(-12, 12), min_size=6, max_size=6))
def test_from_mixed_returns_the_fields_or_refuses(theta):
    q = geometry.from_theta(theta)
    with contextlib.suppress(DomainError):
        assert geometry.from_mixed(geometry.eta(q)[:3], q).fields == pytest.approx(q.fields, abs=1e-3)


@pytest.mark.parametrize(("size", "field"), [(10, 18.0), (2, 40.0)])
def test_a_variance_lost_in_rounding_is_not_inverted(size, field):
    with pytest.raises(DomainError, match="singular"):
        geometry.inverse_fisher(Ising({}, [field] + [0.3] * (size - 1)))
    with pytest.raises(DomainError, match="singular"):
        q = Ising({}, [field] + [0.3] * (size - 1))
        geometry.foliation(q).metric(q)

"""Uncoupled sites against sums over their states, and models laid out as sites."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from infogeo import DomainError, InputError, Ising, Potts, expand
from infogeo.series.of_model import series_of

SPINS = Ising({(0, 1): 0.5}, [0.3, -1.2, 2.0])
STATES = Potts({(0, 1): np.eye(2, 3)}, [[0.1, -0.4], [0.5, -np.inf, 0.2], [1.0, 0.0, -1.0, 0.3]])


def enumerated(model):
    """The probability of each joint state without couplings, and its statistics."""
    states = np.array(list(product(*map(range, model.states))))
    logs = sum(table[states[:, scope[0]]] for scope, table in model.factors() if len(scope) == 1)
    if isinstance(model, Potts):
        statistics = np.eye(model.states.max())[states].reshape(len(states), -1)
    else:
        statistics = 2.0 * states - 1
    return np.exp(logs) / np.exp(logs).sum(), statistics


@pytest.mark.parametrize("model", [SPINS, STATES], ids=repr)
def test_uncoupled_sites_equal_the_sums_over_their_states(model):
    sites, fields, *_ = series_of(model)
    chances, statistics = enumerated(model)
    means, scales, entropies = sites.lone(fields)
    assert_allclose(means, chances @ statistics, atol=1e-15)
    assert entropies.sum() == pytest.approx(-sum(p * np.log(p) for p in chances if p))
    assert_allclose(sites.lone(sites.fields_of(means[sites.kept]))[0], means, atol=1e-15)

    centred, units = statistics - means, np.eye(len(means))
    covariance = np.einsum("s,si,sj->ij", chances, centred, centred)
    assert_allclose(sites.metric(means, scales, units), covariance, atol=1e-15)
    root = sites.root(means, scales, units)
    assert_allclose(root @ root.T, covariance, atol=1e-15)
    assert_allclose(sites.metric(means, scales, sites.tangent(means, units)), covariance, atol=1e-15)

    rows = centred.reshape(len(centred), model.size, -1)
    assert_allclose(sites.cumulants(means, 2), np.einsum("s,sia,sib->iab", chances, rows, rows), atol=1e-15)
    third = np.einsum("s,sia,sib,sic->iabc", chances, rows, rows, rows)
    assert_allclose(sites.cumulants(means, 3), third, atol=1e-15)


def test_strong_fields_neither_overflow_nor_lose_the_variance():
    sites, fields, *_ = series_of(Potts({}, [[1e6, 1e6 - 50], [0, -1e9]]))
    means, _, entropies = sites.lone(fields)
    assert_allclose(means, [1, np.exp(-50), 1, 0])
    assert np.isfinite(entropies).all()
    assert_allclose(sites.cumulants(means, 2)[0], np.exp(-50) * np.array([[1, -1], [-1, 1]]))


def test_zero_weights_drop_states_or_are_refused():
    laid_out = series_of(Potts({(0, 1): [[0, -np.inf], [0, 0]]}, [[0, -np.inf], [0, 0]]))
    assert laid_out.sites.lone(laid_out.fields)[0].tolist() == [1, 0, 1, 0]
    with pytest.raises(DomainError, match=r"pair of states \(0, 1\)"):
        series_of(Potts({(0, 1): [[0, -np.inf], [0, 0]]}))
    with pytest.raises(InputError, match="allows no state"):
        series_of(Potts({(0, 1): [[-np.inf], [0]]}, [[0, -np.inf], [0]]))


def test_splitting_a_hub_changes_no_term_and_no_derivative():
    random = np.random.default_rng(0)
    edges = [(0, leaf) for leaf in range(1, 120)] + [(1, 2), (2, 3), (3, 4)]
    model, means = Ising({edge: random.normal() for edge in edges}), random.uniform(-0.9, 0.9, 120)
    split, whole = series_of(model).series(5), expand(5)
    assert len(split.couplings.originals) == 120 + 115
    values, gradients = split.with_gradients(means)
    assert_allclose(values, whole.evaluate(means, model), rtol=1e-9)
    assert_allclose(gradients.sum(axis=0), whole.gradient(means, model), rtol=1e-8)
    assert_allclose(split.derivative(means, 2), whole.hessian(means, model), rtol=1e-8, atol=1e-8)

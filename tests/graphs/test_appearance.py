"""Edge appearances: the default is valid, and validity is judged exactly."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from infogeo import TRW, InputError, Ising, ensembles, solve
from infogeo.graphs.appearance import edge_appearance
from infogeo.graphs.graph import graph_of
from tests.strategies import isings

TRIANGLE = Ising({(0, 1): 1.0, (0, 2): 0.5, (1, 2): -0.3}, names="abc")
MATRIX = np.array([[0, 0.9, 0.7], [0.9, 0, 0.4], [0.7, 0.4, 0]])


def appearance(model, rho=None):
    return edge_appearance(graph_of(model), rho)


def density(model, rho):
    """The greatest ρ(S)/(|S| − 1) over all sets of sites, which is at most 1 if ρ is valid."""
    ends = np.array(model.edges[:2])
    subsets = (
        subset for size in range(2, model.size + 1) for subset in combinations(range(model.size), size)
    )
    return max(
        (rho[np.isin(ends, subset).all(axis=0)].sum() / (len(subset) - 1) for subset in subsets), default=0
    )


@given(isings())
def test_the_default_is_valid_and_positive(model):
    rho = appearance(model).values
    assert density(model, rho) <= 1 + 1e-12
    assert (rho > 0).all()


@given(isings(min_size=3), st.integers(0, 10**6))
def test_validity_is_decided_exactly(model, seed):
    weights = np.random.default_rng(seed).uniform(0.2, 1, len(model.edges.weights))
    assume(len(weights))
    limit = weights / density(model, weights)
    assert appearance(model, np.minimum(limit, 1)).valid
    assume(limit.max() < 0.99)
    assert not appearance(model, limit * (1 + 1e-9)).valid


@pytest.mark.parametrize("degree", [2, 5, 25])
def test_the_default_of_a_large_graph_passes_the_proof(degree):
    model = ensembles.random_graph(1200, degree)
    rho = appearance(model).values
    assert appearance(model, rho).valid
    assert rho.sum() > 0.8 * model.size


def test_a_dense_core_in_a_large_graph_keeps_every_edge():
    model = Ising(dict.fromkeys([*combinations(range(40), 2), *((i, i + 1) for i in range(39, 1500))], 0.1))
    assert appearance(model, appearance(model).values).valid


@pytest.mark.parametrize("periodic", [False, True])
def test_uniform_is_proved_valid_on_a_large_grid(periodic):
    assert appearance(ensembles.grid(60, periodic=periodic), "uniform").valid


@pytest.mark.parametrize(
    "rho", [[0.9, 0.7, 0.4], MATRIX, csr_array(MATRIX), {("b", "a"): 0.9, (0, 2): 0.7, (1, 2): 0.4}]
)
def test_values_for_each_edge_in_any_form(rho):
    solution = solve(TRIANGLE, TRW(rho))
    assert (solution.rho.tolist(), solution.bound) == ([0.9, 0.7, 0.4], "upper")


@pytest.mark.parametrize(
    ("rho", "cause"),
    [
        ("best", "'uniform', 'optimal'"),
        (0, r"edge \(0, 1\)"),
        (1.5, "between"),
        (float("nan"), "finite"),
        ([0.5, 0.5], "3 values"),
        (np.triu(MATRIX), "symmetric"),
        ({(0, 1): 0.5}, r"no value for the edge \(0, 2\)"),
        ({(0, 1): 0.5, (1, 0): 0.6}, "twice"),
    ],
)
def test_bad_rho_is_refused(rho, cause):
    with pytest.raises(InputError, match=cause):
        solve(TRIANGLE, TRW(rho))

"""Models keep their weights through every change of form, and refuse bad input by name."""

import pickle
from itertools import product

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from scipy import sparse

from infogeo import BoltzmannMachine, InputError, Ising, Potts, TooLargeError, ensembles, solve
from tests.strategies import isings

MACHINE = BoltzmannMachine({(0, 1): 0.3, (2, 0, 1): -0.7, (0, 1, 2, 3): 0.2}, [0.1, 0, -0.4, 1], 0.5, "abcd")
POTTS = Potts({(1, 0): [[1, 2], [0, -np.inf], [3, 1]], (1, 2): np.eye(3)}, [[0, 1], [1, 0, 2], [0, 0, 1]], 2)


def log_weights(model):
    states = np.array(list(product(*map(range, model.states))))
    total = model.offset + sum(table[tuple(states[:, list(scope)].T)] for scope, table in model.factors())
    return total.reshape(model.states)


@given(isings(min_size=2))
def test_every_form_of_couplings_gives_the_same_model(model):
    pairs = dict(model.interactions())
    graph = nx.empty_graph(model.size)
    graph.add_weighted_edges_from((j, i, weight) for (i, j), weight in pairs.items())
    for couplings in (pairs, sparse.coo_matrix(model.couplings), model.couplings.tolist(), graph):
        other = pickle.loads(pickle.dumps(Ising(couplings, model.fields)))
        assert np.array_equal(other.dense(), model.couplings)
        assert dict(other.interactions()) == pairs


@given(isings())
def test_binary_units_lose_nothing(model):
    weights, biases, offset = model.to_binary()
    units = np.array(list(product((0, 1), repeat=model.size)))
    expected = offset + units @ biases + ((units @ weights) * units).sum(axis=1) / 2
    np.testing.assert_allclose(log_weights(model).ravel(), expected, atol=1e-12)
    np.testing.assert_allclose(
        log_weights(Ising.from_binary(weights, biases, offset)), log_weights(model), atol=1e-12
    )


def test_the_product_of_two_binary_units():
    for model in (Ising.from_binary({(0, 1): 1}), BoltzmannMachine.from_binary({(0, 1): 1})):
        assert (model.couplings[0, 1], *model.fields, model.offset) == (0.25,) * 4
        assert solve(model).log_z == pytest.approx(1.743668381, abs=1e-9)
    np.testing.assert_allclose(
        log_weights(BoltzmannMachine.from_binary(*MACHINE.to_binary())), log_weights(MACHINE)
    )


@pytest.mark.parametrize(
    ("model", "values", "states"),
    [
        (ensembles.sk(4), {1: -1, 3: 1}, np.s_[:, 0, :, 1]),
        (ensembles.grid(2), {0: 1}, np.s_[1]),
        (MACHINE, {"c": -1}, np.s_[:, :, 0]),
        (POTTS, {1: 1}, np.s_[:, 1]),
    ],
)
def test_conditioning_takes_a_slice_of_the_weights(model, values, states):
    rest = model.condition(values)
    np.testing.assert_allclose(log_weights(rest), log_weights(model)[states])
    assert set(rest.names) == set(model.names) - set(map(str, values))


def test_a_model_does_not_change_with_its_input():
    couplings = np.array([[0.0, 1], [1, 0]])
    model = Ising(couplings)
    couplings[0, 1] = 5
    assert model.couplings[0, 1] == 1
    with pytest.raises(AttributeError):
        model.offset = 1


def test_graph_nodes_become_names():
    graph = nx.Graph([("x", "y", {"weight": 0.5})])
    graph.nodes["y"]["field"] = 2
    model = Ising(graph)
    assert (model.names, list(model.fields), model.couplings[0, 1]) == (("x", "y"), [0, 2], 0.5)


def test_ensembles_have_their_shapes_and_seeds():
    assert nx.is_tree(nx.Graph(ensembles.tree(30).dense()))
    assert nx.is_isomorphic(
        nx.Graph(ensembles.grid(3, 4, periodic=True).dense()), nx.grid_2d_graph(3, 4, periodic=True)
    )
    assert len(ensembles.random_graph(10, 9).edges.weights) == 45
    assert ensembles.sk(400, 2).edges.weights.var() * 400 == pytest.approx(4, rel=0.02)
    assert ensembles.chain(50, coupling=(0, 1)).edges.weights.min() > 0
    assert np.array_equal(ensembles.grid(3, seed=5).dense(), ensembles.grid(3, seed=5).dense())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Ising([[0, 1], [0, 0]]), r"symmetric, but \[0, 1\] is 1.0"),
        (lambda: Ising(sparse.csr_array([[0, 1], [0, 0]])), "symmetric"),
        (lambda: Ising([[0, np.nan], [np.nan, 0]]), r"couplings\[0, 1\] is nan"),
        (lambda: Ising(sparse.csr_array([[0, np.inf], [np.inf, 0]])), r"couplings\[0, 1\] is inf"),
        (lambda: Ising({(0, 1): np.inf}), r"\(0, 1\) is inf"),
        (lambda: Ising([[1, 0], [0, 0]]), "diagonal"),
        (lambda: Ising([[0, 1, 2]]), "square"),
        (lambda: Ising([[0, 1j], [1j, 0]]), "complex"),
        (lambda: Ising([[0, 1], [1]]), "regular shape"),
        (lambda: Ising(np.zeros((2, 2)), [1, 2, 3]), r"need shape \(2,\)"),
        (lambda: Ising({(0, 1): 1, (1, 0): 2}), "twice"),
        (lambda: Ising({(0, 0): 1}), "itself"),
        (lambda: Ising({(0, 5): 1}, [0, 0]), "no variable 5"),
        (lambda: Ising({(0, -1): 1}), "no variable -1"),
        (lambda: Ising({(0, 1, 2): 1}), "BoltzmannMachine"),
        (lambda: Ising({(0, 1): 1}, names="aa"), "several"),
        (lambda: Ising(nx.path_graph(2)), "no 'weight'"),
        (lambda: Ising({(0, 1): 1}).condition({0: 0}), r"\[-1, 1\]"),
        (lambda: Potts({(0, 1): np.eye(2)}, [[0, 0], [0, 0, 0]]), "2 and 3 states"),
        (lambda: Potts({(0, 2): np.eye(2)}), "Site 1"),
        (lambda: POTTS.condition({0: 1, 1: 1}), "probability zero"),
        (lambda: ensembles.grid(0), "rows"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize(
    "call", [lambda: Ising({(0, 10**12): 1}), lambda: ensembles.grid(10**6), lambda: ensembles.sk(10**6)]
)
def test_a_model_too_large_is_refused_before_allocating(call):
    with pytest.raises(TooLargeError, match="limit"):
        call()

"""Whatever carries labels is matched by them, in any order."""

from collections import UserDict
from itertools import permutations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from infogeo import TRW, Bethe, BoltzmannMachine, InputError, Ising, Moments, Plefka, Potts, fit, solve

NAMES = ["a", "b", "c"]
J = pd.DataFrame([[0, 0.5, 0], [0.5, 0, -0.25], [0, -0.25, 0]], NAMES, NAMES)
H = pd.Series([0.1, 0.2, -0.3], NAMES)
PAIRS = {("a", "b"): 0.5, ("c", "b"): -0.25}
BITS = pd.DataFrame((np.random.default_rng(0).random((200, 3)) < [0.3, 0.5, 0.6]).astype(int), columns=NAMES)
each_order = pytest.mark.parametrize("order", [list(order) for order in permutations(NAMES)][1::2])


def assert_is_the_chain(model):
    names = list(model.names)
    assert sorted(names) == NAMES
    assert_allclose(model.fields, H[names])
    assert_allclose(Ising(dict(model.interactions()), model.fields).dense(), J.loc[names, names])


@pytest.mark.parametrize("kind", [Ising, BoltzmannMachine])
@pytest.mark.parametrize("mapping", [dict, UserDict, pd.Series])
def test_the_values_of_a_mapping_are_the_fields(kind, mapping):
    model = kind(mapping({(0, 1): 1.0}), mapping({1: -0.5, 0: 0.5}))
    assert (model.given_names, model.fields.tolist()) == (None, [0.5, -0.5])
    assert solve(model).log_z == pytest.approx(1.882803, abs=1e-6)
    units = kind.from_binary(mapping({(0, 1): 2.0}), mapping({1: -1.0, 0: 1.0}))
    assert solve(units).log_z == pytest.approx(2.440190, abs=1e-6)


@each_order
def test_a_model_does_not_depend_on_the_order_of_labels(order):
    graph = nx.from_pandas_adjacency(J)
    for couplings in (
        J,
        J.loc[order],
        J[order],
        J.reset_index(drop=True),
        PAIRS,
        J.stack(),
        J.to_dict(),
        graph,
    ):
        assert_is_the_chain(Ising(couplings, H[order]))
        assert_is_the_chain(model := Ising(couplings, dict(H), names=order))
        assert model.names == tuple(order)
    assert_is_the_chain(Ising(J.to_numpy(), H[order], names=NAMES))
    assert_is_the_chain(Ising(J, H[order].to_numpy(), names=order))
    assert_is_the_chain(BoltzmannMachine(PAIRS, H[order]))


def test_new_names_take_the_places_of_the_labels():
    for fields in (H[::-1], pd.Series(H.to_numpy(), list("xyz"))[::-1], pd.Series(H.to_numpy())):
        model = Ising(J, fields, names="xyz")
        assert (model.names, model.fields.tolist()) == (("x", "y", "z"), H.tolist())


def test_names_may_be_paired_with_indices():
    for names in ({2: "c", 0: "a", 1: "b"}, {"c": 2, "a": 0, "b": 1}, pd.Series(NAMES)[::-1]):
        assert_is_the_chain(Ising(sparse.dok_array(J.to_numpy()), H, names=names))


def test_a_mapping_may_leave_zeros_out_and_add_lone_spins():
    assert Ising(PAIRS, {"c": 1}).fields.tolist() == Ising(J, {"c": 1}).fields.tolist() == [0, 0, 1]
    assert Ising(J.to_numpy(), {2: 1}).fields.tolist() == [0, 0, 1]
    assert Ising(PAIRS).names == ("a", "b", "c")
    assert Ising(PAIRS, dict(H) | {"d": 1}).size == 4


def test_numbers_as_labels():
    model = Ising({(3, 1): 0.5, (2, 3): 1}, {3: 0.3, 1: 0.1, 2: 0.2})
    assert (model.names, model.fields.tolist(), model.couplings[0, 2]) == (
        ("1", "2", "3"),
        [0.1, 0.2, 0.3],
        0.5,
    )
    assert Ising({(1, 2): 0.5}, names=[1, 2, 3]).couplings[0, 1] == 0.5
    assert model.condition({3: 1}).names == model.condition(pd.Series({"3": 1})).names == ("1", "2")
    with pytest.raises(InputError, match="named '1', or the one at that index"):
        model.condition({1: 1})


@pytest.mark.parametrize(
    "weights",
    [
        [[1, 2], [0, -1]],
        [[1, 0], [2, -1]],
        [[1, 2], [2, -1]],
        sparse.csr_array([[1, 2], [0, -1]]),
        pd.DataFrame([[0, -1], [1, 2]], ["y", "x"], ["x", "y"]),
        {(0, 0): 1, (0, 1): 2, (1, 1): -1},
        {("x", "x"): 1, ("x", "y"): 2, ("y", "y"): -1},
    ],
)
def test_the_diagonal_of_binary_weights_is_the_bias(weights):
    for kind in (Ising, BoltzmannMachine) if isinstance(weights, dict) else (Ising,):
        assert solve(kind.from_binary(weights)).log_z == pytest.approx(2.440190, abs=1e-6)
        assert_allclose(kind.from_binary(weights, 1).to_binary()[1], [2, 0])


def test_potts_sites_and_states_are_matched():
    table = pd.DataFrame([[1, 2, 3], [4, 5, 6]], ["u", "v"], ["p", "q", "r"])
    fields = {"y": pd.Series({"r": 0.3, "p": 0.1, "q": 0.2}), "x": {"v": 1, "u": 0}}
    model = Potts({("x", "y"): table}, fields, names="xy")
    assert model.couplings[0, 1].tolist() == [[6, 4, 5], [3, 1, 2]]
    assert [field.tolist() for field in model.fields] == [[1, 0], [0.3, 0.1, 0.2]]
    rows = pd.DataFrame([[1, 2], [3, 4]], index=[1, 0], columns=[1, 0])
    assert np.array_equal(Potts({(0, 1): np.eye(2)}, rows).fields, [[4, 3], [2, 1]])
    assert np.array_equal(Potts({("x", "y"): np.eye(2)}, {"y": [1, 2]}).fields, [[0, 0], [1, 2]])


@each_order
def test_moments_are_matched(order):
    spins, expected = 2 * BITS - 1, Moments.from_samples(BITS[order])
    for moments in (
        Moments(spins.mean()[::-1], spins.cov(ddof=0).loc[order], names=order),
        Moments(spins[order].mean(), expected.covariance),
        Moments.from_binary(dict(BITS.mean()), (BITS.T @ BITS / 200)[order]),
    ):
        assert moments.names == tuple(order)
        assert_allclose(moments.means, expected.means)
        assert moments.select(["c", "a"]).names == ("c", "a")
        assert moments.select(H < 0).names == ("c",)
        assert_allclose(moments.covariance, expected.covariance)


@each_order
def test_edges_and_rho_are_matched(order):
    expected = fit(BITS, Bethe(), [(0, 1), (1, 2)]).model.couplings
    ends = pd.DataFrame(list(PAIRS), columns=["from", "to"])
    for edges in (J.loc[order, order[::-1]], J[order] != 0, ends, (J != 0).stack(), J.to_numpy().tolist()):
        assert_allclose(fit(BITS, Bethe(), edges).model.couplings, expected)
    triangle = Ising(0.5 - 0.5 * np.eye(3), H)
    rho = pd.DataFrame([[0, 0.9, 0.5], [0.9, 0, 0.6], [0.5, 0.6, 0]], NAMES, NAMES)
    for given in (rho.loc[order, order], pd.Series({("c", "b"): 0.6, ("a", "b"): 0.9, ("a", "c"): 0.5})):
        assert solve(triangle, TRW(given)).rho.tolist() == [0.9, 0.5, 0.6]
        assert fit(BITS, TRW(given), [(1, 2), (0, 1), (0, 2)]).rho.tolist() == [0.9, 0.5, 0.6]


def test_a_start_is_matched():
    model = Ising({("a", "b"): -2.0})
    first = solve(model, Plefka(1), start=UserDict({"b": -0.9, "a": 0.9}))
    assert first.means[0] > 0.9
    start = pd.DataFrame([[0.99, 0.01], [0.01, 0.99]], ["b", "a"], [1, 0])
    assert solve(Potts({("a", "b"): -5 * np.eye(2)}), Plefka(1), start=start).marginals[0][0] > 0.9
    assert solve(Ising({("b", "a"): -2.0}), Plefka(1), start=first).means[1] > 0.9


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Ising(J, H[:2]), "no entry for 'c'"),
        (lambda: Ising(J, dict(H) | {"d": 1}), "match nothing: 'd'"),
        (lambda: Ising(J, H[["a", "b", "c", "a"]]), "'a' twice"),
        (lambda: Ising(J.set_axis(list("abx"))), "index of couplings .*'x'"),
        (lambda: Ising(J.reset_index()), "index_col=0"),
        (lambda: Ising(J, names="bax"), "another variable"),
        (lambda: Ising(PAIRS, {"A": 1, "b": 0, "c": 0}), "'A', which no coupling has, and lacks 'a'"),
        (lambda: Ising(PAIRS, [1, 2, 3]), "names="),
        (lambda: Ising(J.to_numpy(), {"a": 1}), "names="),
        (lambda: Ising.from_binary([[1, 2], [1, 0]]), "their sum"),
        (lambda: Moments({"a": 0}, J), "no entry for 'b', 'c'"),
        (lambda: solve(Ising(J), Bethe(), start={"a": 0.5}), "no entry"),
        (lambda: fit(BITS, Bethe(), J.rename(index={"a": "x"}, columns={"a": "x"})), "'x'"),
        (lambda: Ising(J).condition([1, 1]), "must map"),
    ],
)
def test_labels_that_do_not_match_are_named(call, cause):
    with pytest.raises(InputError, match=cause):
        call()

"""What an expansion takes as means, couplings and graphs, and what it leaves untouched."""

from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import mpmath
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from infogeo import InputError, Ising, Site, ensembles, expand
from infogeo.series.of_model import series_of

TRIANGLE = {(0, 1): 1, (1, 2): 1, (0, 2): 1}
Q = Ising({("a", "b"): 0.5, ("b", "c"): -0.3}, names="abc")
MEANS = pd.Series([0.1, 0.5, -0.7], list("abc"))


@pytest.mark.parametrize("graphs", ["bipartite", "triangle-free"])
def test_every_entry_refuses_a_graph_outside_the_restriction(graphs):
    spins, potts = (expand(3, site).restrict(graphs) for site in ("binary", "potts"))
    tables = dict.fromkeys(TRIANGLE, np.eye(2))
    for call in (
        lambda: spins.evaluate([0.5] * 3, TRIANGLE),
        lambda: spins.evaluate([Fraction(1, 2)] * 3, 1 - np.eye(3, dtype=int)),
        lambda: spins.gradient([0.5] * 3, Ising(TRIANGLE)),
        lambda: spins.hessian([0.5] * 3, TRIANGLE),
        lambda: spins.correlations([0.5] * 3, TRIANGLE),
        lambda: spins.on(3),
        lambda: spins.tensors(list(TRIANGLE)),
        lambda: spins.lattice("triangular"),
        lambda: potts.evaluate([[0.5, 0.5]] * 3, tables),
        lambda: potts.on(3),
    ):
        with pytest.raises(InputError, match=f"restricted to {graphs} graphs, but .*triang"):
            call()


@given(st.integers(0, 999), st.sampled_from(["bipartite", "triangle-free"]))
def test_a_restriction_changes_no_value_and_takes_just_its_class(seed, graphs):
    model = ensembles.random_graph(12, 2.2, seed=seed)
    graph, means = nx.Graph(model.dense()), np.linspace(-0.5, 0.7, 12)
    couplings = {(0, 1): 0.0, (0, 2): 0.0, (1, 2): 0.0} | dict(model.interactions())
    restricted = expand(5).restrict(graphs)
    if nx.is_bipartite(graph) if graphs == "bipartite" else not any(nx.triangles(graph).values()):
        assert_allclose(restricted.evaluate(means, couplings), expand(5).evaluate(means, model), atol=1e-14)
    else:
        with pytest.raises(InputError, match="restricted"):
            restricted.evaluate(means, couplings)


@pytest.mark.parametrize("means", [MEANS[::-1], MEANS[::-1].to_dict()], ids=["Series", "dict"])
def test_means_are_matched_to_the_couplings_by_label(means):
    G, frame = expand(3), pd.DataFrame(Q.dense(), Q.names, Q.names).iloc[[1, 2, 0]]
    graph = nx.Graph([("a", "b", {"weight": 0.5}), ("b", "c", {"weight": -0.3})])
    expected = G.gradient(MEANS.to_numpy(), Q.dense())
    for couplings in (Q, frame, graph):
        assert_allclose(G.gradient(means, couplings), expected)
    assert_allclose(G.gradient(means, {("a", "b"): 0.5, ("b", "c"): -0.3}), expected[::-1])
    assert G.on(frame) == G.on([(0, 1), (1, 2)])


def test_labelled_fractions_stay_exact_and_a_missing_mean_is_named():
    means = {1: Fraction(1, 3), 0: Fraction(1, 2)}
    assert expand(1).gradient(means, {(0, 1): 1}).tolist() == [Fraction(1, 3), Fraction(1, 2)]
    for couplings in (Q, {("a", "b"): 0.5, ("b", "c"): -0.3}):
        with pytest.raises(InputError, match="means has no entry for 'c'"):
            expand(1).evaluate({"a": 0.1, "b": 0.2}, couplings)


def test_potts_sites_and_states_are_matched_by_label():
    table, marginals = np.array([[1.0, 0.2], [0.0, -1.0]]), np.array([[0.3, 0.7], [0.9, 0.1]])
    labelled = pd.DataFrame(marginals, list("xy"), list("AC")).iloc[::-1, ::-1]
    found = expand(2, "potts").evaluate(labelled, {("x", "y"): pd.DataFrame(table, list("AC"), list("AC"))})
    assert_allclose(found, expand(2, "potts").evaluate(marginals, {(0, 1): table}))


def test_floats_neither_read_nor_set_the_precision_of_mpmath(monkeypatch):
    G, arguments = expand(3, Site([-1, 0, 2])), ([0.3, 2 - 1e-13], {(0, 1): 1.0})
    expected = G.evaluate(*arguments)
    with mpmath.workdps(3), monkeypatch.context() as patch:
        for name in ("prec", "dps"):
            real = getattr(type(mpmath.mp), name)

            def only_private(context, value, real=real):
                assert context is not mpmath.mp
                real.fset(context, value)

            patch.setattr(type(mpmath.mp), name, property(real.fget, only_private))
        assert G.evaluate(*arguments) == expected


def test_threads_can_share_one_sparse_program():
    model = ensembles.grid(40)
    points = np.random.default_rng(0).uniform(-0.9, 0.9, (60, model.size))
    series = series_of(model).series(4)
    expected = [series.with_gradients(point)[1] for point in points]
    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal([found[1] for found in pool.map(series.with_gradients, points)], expected)


@pytest.mark.parametrize("number", [float, mpmath.mpf])
@pytest.mark.parametrize("values", [[0, 1], [-1, 0, 1]], ids=str)
@pytest.mark.parametrize(("scale", "shift"), [(1, 1000), (2**100, 0), (2.0**-40, 0)])
def test_moving_or_scaling_a_sites_values_changes_no_higher_term(values, scale, shift, number):
    expected = expand(5, Site(values)).evaluate([0.25, 0.625], {(0, 1): 1.0})
    moved = expand(5, Site([Fraction(scale) * value + shift for value in values]))
    found = moved.evaluate([number(scale * m + shift) for m in (0.25, 0.625)], {(0, 1): number(scale) ** -2})
    assert [float(term) for term in found[1:]] == pytest.approx(expected[1:], rel=1e-11)


def test_a_mean_far_from_where_the_weights_put_it_is_found():
    lopsided = expand(3, Site([-1, 0, 1], [1e-100, 1, 1e-100])).evaluate([0.25, 0.5], {(0, 1): 1.0})
    assert lopsided == pytest.approx(expand(3, "binary").evaluate([0.25, 0.5], {(0, 1): 1.0}), abs=1e-15)


def test_whole_means_with_irrational_cumulants_ask_for_floats():
    with pytest.raises(InputError, match="Use floats"):
        expand(3, Site([0, 1, 2**0.5])).evaluate([1, 1], {(0, 1): 1})

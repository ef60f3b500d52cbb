import pickle
import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from infogeo import (
    TRW,
    Bethe,
    CorrelationSeries,
    Exact,
    IndependentPair,
    InputError,
    Ising,
    Moments,
    Neighbourhood,
    Plefka,
    Pseudolikelihood,
    SessakMonasson,
    ensembles,
    fit,
    sample,
)
from tests.inverse.helpers import CELLS, counts, distribution, gap, moments_of, relative_error
from tests.strategies import isings

METHODS = [
    *(
        None,
        Exact(),
        Pseudolikelihood(),
        Neighbourhood(),
        CorrelationSeries(4),
        Plefka(1),
        Plefka(2),
        Plefka(3),
    ),
    *(IndependentPair(), SessakMonasson(), Bethe(), TRW(), TRW("optimal")),
]
every_method = pytest.mark.parametrize("method", METHODS, ids=repr)
DATA = np.random.default_rng(0).random((300, 4)) < [0.4, 0.5, 0.6, 0.5]
UNCORRELATED = np.repeat(CELLS, [2, 6, 1, 3], axis=0)


@every_method
@settings(max_examples=8)
@given(model=isings(min_size=2, max_size=5, coupling=0.1, field=0.4), data=st.data())
def test_fits_respect_relabelling_and_spin_flips(method, model, data):
    order = data.draw(st.permutations(range(model.size)))
    signs = data.draw(arrays(int, model.size, elements=st.sampled_from([-1, 1])))
    states, chances = distribution(model)
    plain = fit(states, method, weights=chances).model
    moved = fit(states[:, order] * signs, method, weights=chances).model
    expected = Ising(
        plain.couplings[np.ix_(order, order)] * np.outer(signs, signs), plain.fields[order] * signs
    )
    assert gap(moved, expected) < 1e-7


@every_method
def test_a_weight_is_a_repeat(method):
    weights = np.arange(len(DATA)) % 3
    weighted, repeated = fit(DATA, method, weights=weights), fit(DATA.repeat(weights, axis=0), method)
    assert gap(weighted.model, repeated.model) < 1e-7


@every_method
def test_names_and_the_graph_are_kept_and_the_result_pickles(method):
    fitted = fit(pd.DataFrame(DATA, columns=list("wxyz")), method, [("y", "w"), (1, 2)], pseudocount=1)
    fitted = pickle.loads(pickle.dumps(fitted))
    assert fitted.model.names == tuple("wxyz")
    assert [pair for pair, _ in fitted.model.interactions()] == [(0, 2), (1, 2)]
    assert fitted.method.label in repr(fitted)
    assert "pseudocount 1" in fitted.regularisation


@every_method
@pytest.mark.parametrize(
    ("data", "edges"), [(DATA[:, :1], None), (UNCORRELATED, [])], ids=["one spin", "no edges"]
)
def test_with_nothing_to_couple_the_fields_match_the_means(method, data, edges):
    fitted = fit(data, method, edges)
    assert np.tanh(fitted.model.fields) == pytest.approx(fitted.moments.means, abs=1e-9)


def test_edges_come_in_many_forms():
    chain = ensembles.chain(4)
    forms = [
        chain,
        chain.edges,
        chain.dense(),
        chain.sparse(),
        nx.path_graph(4),
        np.array([[1, 0], [1, 2], [2, 3]]),
    ]
    expected = fit(DATA, Bethe(), [(0, 1), (1, 2), (2, 3), (3, 2)]).model
    assert all(gap(fit(DATA, Bethe(), edges).model, expected) == 0 for edges in forms)


def test_a_named_graph_is_matched_by_name():
    graph = Ising({(0, 1): 1.0}, names=["z", "x"])
    fitted = fit(DATA, Bethe(), graph, names=list("wxyz"))
    assert [pair for pair, _ in fitted.model.interactions()] == [(1, 3)]
    with pytest.raises(InputError, match="'z'"):
        fit(DATA, Bethe(), graph, names=list("abcd"))


@pytest.mark.parametrize("size", [5, 16, 30])
@settings(max_examples=6)
@given(data=st.data())
def test_the_default_is_finite_and_moderate_on_any_table(size, data):
    bits = data.draw(arrays(bool, (data.draw(st.integers(1, 30)), size)))
    moments = Moments.from_samples(bits)
    for given_data in (bits, moments, Moments(moments.means, moments.covariance)):
        fitted = fit(given_data)
        assert fitted.converged
        assert np.abs(fitted.model.couplings).max() < 2


def test_a_ferromagnet_seen_in_one_phase_keeps_its_couplings():
    model = ensembles.grid(5, coupling=(0.5, 0.5), field=0)
    samples = sample(model, 20_000)
    fitted = fit(samples[samples.sum(axis=1) > 0], Pseudolikelihood(), edges=model)
    assert relative_error(fitted, model) < 0.1


def test_the_default_barely_biases_a_large_sample_and_not_at_all_exact_moments():
    model = ensembles.sk(8, field=0.5)
    samples = sample(model, 20_000)
    assert gap(fit(samples).model, fit(samples, Exact()).model) < 1e-3
    assert gap(fit(moments_of(model)).model, model) < 1e-9
    assert relative_error(fit(samples, weights=np.full(20_000, 1 / 20_000)), model) < 0.05


def test_constant_columns_are_named_by_every_path():
    frame = pd.DataFrame(DATA, columns=list("wxyz")).assign(x=0)
    with pytest.raises(InputError, match=r"Constant columns.*'x'.*exclude="):
        fit(frame, Bethe())
    fitted = fit(frame, edges=[("w", "x"), ("y", "z")])
    assert "'x'" in fitted.notes[-1]
    assert [pair for pair, _ in fitted.model.interactions()] == [(2, 3)]
    assert fitted.agreement().mean_error == pytest.approx(1 / 301)


def test_agreement_tells_a_good_fit_from_a_poor_one():
    moments = moments_of(ensembles.sk(6, 1.5, field=0.5))
    assert fit(moments, Exact()).agreement().covariance_error < 1e-12
    poor = fit(moments, Plefka(1))
    assert poor.agreement().mean_error == pytest.approx(
        np.abs(moments_of(poor.model).means - moments.means).max()
    )
    assert poor.agreement().mean_error > 0.01


def test_a_covariance_divided_by_one_less_is_remarked_on():
    spins = 2.0 * DATA - 1
    assert "bias=True" in fit(Moments(spins.mean(axis=0), np.cov(spins.T)), Bethe()).notes[0]


def test_names_stay_text_in_a_notebook():
    assert "<b>" not in fit({"<b>": [1, 1], "y": [0, 1]})._repr_html_()


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (CELLS, {"method": "tap"}, "method must be"),
        (CELLS, {"method": Bethe}, "method must be"),
        (CELLS, {"edges": [(0, 2)]}, "no variable 2"),
        (CELLS, {"edges": [(0, 0)]}, "itself"),
        (CELLS, {"edges": 3}, "edges must be"),
        (CELLS, {"pseudocount": -1}, "negative"),
        (CELLS, {"pseudocount": np.nan}, "finite"),
        (CELLS, {"method": Bethe(), "penalty": 1}, "pseudocount"),
        (CELLS, {"method": Bethe(), "l1": 1}, "pseudocount"),
        (CELLS, {"l1": -1}, "negative"),
        (counts(1, 2, 3, 4), {"weights": [1, 2]}, "applies to samples"),
        (Moments([0, 0], np.eye(2)), {"pseudocount": 1}, "number of samples"),
        (Moments([0, 0], np.eye(2)), {"penalty": 1}, "number of samples"),
    ],
)
def test_bad_options_name_their_cause(data, options, cause):
    with pytest.raises(InputError, match=cause):
        fit(data, **options)


@pytest.mark.slow
def test_a_warm_fit_does_not_import_sympy():
    code = (
        "import sys; from infogeo import fit; from infogeo.methods import *\n"
        f"for method in {METHODS!r}: fit({DATA[:100].tolist()}, method)\n"
        "print('sympy' in sys.modules)"
    )
    runs = [
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True) for _ in "12"
    ]
    assert runs[1].stdout == "False\n"


def test_a_table_far_wider_than_long_must_say_which_way_it_is():
    regions = np.random.default_rng(0).choice([-1, 1], (4, 120))
    with pytest.raises(InputError, match=r"120 variables in 4 samples.*transpose=True"):
        fit(regions)
    assert [fit(regions, transpose=way).model.size for way in (True, False)] == [4, 120]

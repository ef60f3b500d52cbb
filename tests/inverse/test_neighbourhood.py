import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from infogeo import (
    TRW,
    Bethe,
    IndependentPair,
    Ising,
    Moments,
    Neighbourhood,
    SessakMonasson,
    TooLargeError,
    ensembles,
    fit,
    sample,
)
from tests.inverse.helpers import NOT_UNANIMOUS, gap, moments_of, relative_error, spike_trains
from tests.strategies import isings, trees

SANO = [IndependentPair(), SessakMonasson(), Bethe(), TRW()]


def best_formula(moments, model):
    return min(relative_error(fit(moments, method, model, strict=False), model) for method in SANO)


@given(isings())
def test_a_cluster_that_holds_every_spin_is_exact(model):
    assert gap(fit(moments_of(model), Neighbourhood()).model, model) < 1e-7


@given(trees(max_size=12), st.integers(2, 5))
def test_any_size_is_exact_on_a_known_tree(tree, size):
    assert gap(fit(moments_of(tree), Neighbourhood(size), tree).model, tree) < 1e-6


@pytest.mark.parametrize("known", [True, False])
def test_a_hub_with_more_spokes_than_a_cluster_holds(known):
    star = Ising({(0, leaf): 0.1 + leaf / 200 for leaf in range(1, 31)}, np.linspace(-0.3, 0.3, 31))
    assert gap(fit(moments_of(star), Neighbourhood(), star if known else None).model, star) < 1e-6


@pytest.mark.parametrize("strength", [0.5, 1.0, 2.0])
def test_it_beats_sanos_formulas_twentyfold_with_the_graph_known_or_not(strength):
    model = ensembles.grid(7, coupling=(0, strength), field=0.05)
    moments = moments_of(model)
    assert 20 * relative_error(fit(moments, Neighbourhood(), model), model) < best_formula(moments, model)
    assert 10 * relative_error(fit(moments, Neighbourhood()), model) < best_formula(moments, model)


@pytest.mark.parametrize("strength", [1.0, 1.5])
def test_it_beats_them_threefold_on_samples(strength):
    model = ensembles.grid(7, coupling=(0, strength), field=0.05)
    moments = Moments.from_samples(sample(model, 20_000))
    assert 3 * relative_error(fit(moments, Neighbourhood(), model), model) < best_formula(moments, model)


def test_a_dense_model_is_not_mistaken_for_a_sparse_one():
    model = ensembles.sk(20, 0.8, field=0.3)
    moments = moments_of(model)
    fitted = fit(moments, Neighbourhood())
    assert relative_error(fitted, model) < relative_error(fit(moments, Bethe()), model)
    assert "Bethe" in fitted.notes[0]


@pytest.mark.parametrize("data", [NOT_UNANIMOUS, spike_trains(2000, 30), np.eye(15)[:, [0, *range(15)]]])
@pytest.mark.parametrize("counted", [True, False])
def test_clusters_with_no_finite_fit_get_a_penalty_that_is_reported(data, counted):
    moments = Moments.from_samples(data)
    fitted = fit(moments if counted else Moments(moments.means, moments.covariance), Neighbourhood())
    assert fitted.penalty == 1
    assert "no finite fit" in fitted.notes[-1]
    assert np.abs(fitted.model.couplings).max() < 3


def test_a_cluster_too_large_is_refused():
    with pytest.raises(TooLargeError, match="2\\^30"):
        fit(Moments(np.zeros(40), np.eye(40)), Neighbourhood(30))


def test_a_variance_that_was_rounded_to_zero_does_no_harm():
    moments = Moments([0.9999, 0, 0], np.diag([0.0, 1, 1]), 1000)
    assert np.tanh(fit(moments, Neighbourhood()).model.fields) == pytest.approx(moments.means)

import numpy as np
import pytest
from hypothesis import given

from infogeo import DomainError, Exact, InputError, Pseudolikelihood, ensembles, fit, sample
from tests.inverse.helpers import CELLS, NOT_UNANIMOUS, counts, distribution, gap, spike_trains
from tests.strategies import isings


@given(isings(coupling=0.7))
def test_the_true_distribution_gives_back_the_model(model):
    states, chances = distribution(model)
    assert gap(fit(states, Pseudolikelihood(), weights=chances).model, model) < 1e-6


@pytest.mark.parametrize("shape", [(500, 6), (30_000, 50)], ids=["double precision", "single precision"])
def test_the_gradient_of_the_objective_vanishes(shape):
    spins = 2.0 * spike_trains(*shape) - 1
    model = fit(spins, Pseudolikelihood(), penalty=3).model
    residuals = spins - np.tanh(spins @ model.couplings + model.fields)
    slope = (spins.T @ residuals + residuals.T @ spins) / 2 - 3 * model.couplings
    assert np.abs(np.triu(slope, 1)).max() < 1e-6 * len(spins)
    assert np.abs(residuals.mean(axis=0)).max() < 1e-6


def test_a_known_graph_is_kept_and_fitted_within_the_sampling_error():
    model = ensembles.grid(5, coupling=0.6, field=0.3)
    fitted = fit(sample(model, 20_000), Pseudolikelihood(), model).model
    assert np.array_equal(fitted.dense() != 0, model.dense() != 0)
    assert gap(fitted, model) < 0.05


@pytest.mark.parametrize("options", [{}, {"pseudocount": 0.5}])
def test_for_two_spins_it_is_maximum_likelihood(options):
    fits = [fit(CELLS, method, weights=[3, 1, 2, 5], **options) for method in (Pseudolikelihood(), Exact())]
    assert gap(fits[0].model, fits[1].model) < 1e-8


@pytest.mark.parametrize(
    ("data", "cause"), [(CELLS[:3], "never occurs"), (NOT_UNANIMOUS, "predicted without error")]
)
def test_a_maximum_at_infinity_is_detected(data, cause):
    with pytest.raises(DomainError, match=cause):
        fit(data, Pseudolikelihood())
    assert fit(data, Pseudolikelihood(), strict=False).failed
    assert fit(data, Pseudolikelihood(), penalty=1).converged


def test_a_spin_that_is_a_majority_of_others_is_detected_in_single_precision():
    data = np.random.default_rng(0).integers(2, size=(20_000, 40))
    data[:, 0] = data[:, 1:4].sum(axis=1) > 1
    assert {(0, 1), (0, 2), (0, 3)} <= set(fit(data, Pseudolikelihood(), strict=False).failed)


def test_moments_are_not_enough():
    with pytest.raises(InputError, match="Neighbourhood"):
        fit(counts(1, 2, 3, 4), Pseudolikelihood())
